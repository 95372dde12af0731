package cosign

import (
	"crypto"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/tlog"
)

// The annotations of a layer. None of them is signed.
const (
	signatureAnnotation     = "dev.cosignproject.cosign/signature"
	certificateAnnotation   = "dev.sigstore.cosign/certificate"
	chainAnnotation         = "dev.sigstore.cosign/chain"
	receiptAnnotation       = "dev.sigstore.cosign/bundle"
	timestampAnnotation     = "dev.sigstore.cosign/rfc3161timestamp"
	predicateTypeAnnotation = "predicateType"
	// A bundle has this one on its manifest.
	bundlePredicateTypeAnnotation = "dev.sigstore.bundle.predicateType"
)

// maxEnvelopeSignatures bounds the work that one envelope can cause. Cosign writes one.
const maxEnvelopeSignatures = 10

// candidate is a signature as it was found, in any format. Nothing in it has been verified.
type candidate struct {
	// payload is what was signed: cosign's simple signing JSON, an in-toto statement or a blob.
	payload []byte
	// envelope is the DSSE envelope around a statement, and envelopeJSON is its text.
	envelope     *dsse.Envelope
	envelopeJSON []byte
	// digest, if set, is the SHA-256 that a bundle signs in place of a payload.
	digest []byte
	// signatures has one element, unless an envelope has more.
	signatures [][]byte
	// certificates is PEM: the signer's first, then its issuers.
	certificates []byte
	// A layer has the JSON of a receipt, and a bundle has entries.
	receipt []byte
	entries []*tlog.Entry
	// timestamps are RFC 3161 responses.
	timestamps [][]byte
}

// message returns the bytes that the signature is over.
func (c *candidate) message() []byte {
	if c.envelope != nil {
		return dsse.PAE(c.envelope.PayloadType, c.payload)
	}
	return c.payload
}

// payloadDigest returns the hash of the payload.
func (c *candidate) payloadDigest(hash crypto.Hash) []byte {
	if c.digest != nil {
		return c.digest
	}
	hasher := hash.New()
	hasher.Write(c.payload)
	return hasher.Sum(nil)
}

// readSimpleSigning reads a layer of a .sig tag, or of the referrer that stands for one.
func readSimpleSigning(layer v1.Descriptor, content []byte) (*candidate, error) {
	signature, err := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
	if err != nil {
		return nil, fmt.Errorf("malformed signature: %w", err)
	}
	c := &candidate{payload: content, signatures: [][]byte{signature}}
	return c, c.addAnnotations(layer.Annotations)
}

// readEnvelope reads a layer of an .att tag.
func readEnvelope(layer v1.Descriptor, content []byte) (*candidate, error) {
	var envelope dsse.Envelope
	if err := json.Unmarshal(content, &envelope); err != nil {
		return nil, fmt.Errorf("malformed envelope: %w", err)
	}
	c := &candidate{envelopeJSON: content}
	if err := c.addEnvelope(&envelope); err != nil {
		return nil, err
	}
	return c, c.addAnnotations(layer.Annotations)
}

// readBundle reads a Sigstore bundle of any version.
func readBundle(_ v1.Descriptor, content []byte) (*candidate, error) {
	var b bundle.Bundle
	if err := b.UnmarshalJSON(content); err != nil {
		return nil, fmt.Errorf("malformed bundle: %w", err)
	}
	c := &candidate{}
	if err := c.addBundle(&b); err != nil {
		return nil, fmt.Errorf("malformed bundle: %w", err)
	}
	return c, nil
}

func (c *candidate) addBundle(b *bundle.Bundle) (err error) {
	if c.entries, err = b.TlogEntries(); err != nil {
		return err
	}
	if c.timestamps, err = b.Timestamps(); err != nil {
		return err
	}
	certificates := b.GetVerificationMaterial().GetX509CertificateChain().GetCertificates()
	if leaf := b.GetVerificationMaterial().GetCertificate(); leaf != nil {
		certificates = []*protocommon.X509Certificate{leaf}
	}
	for _, certificate := range certificates {
		c.certificates = append(c.certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.GetRawBytes()})...)
	}

	if signed := b.GetMessageSignature(); signed != nil {
		digest := signed.GetMessageDigest()
		if digest.GetAlgorithm() != protocommon.HashAlgorithm_SHA2_256 || len(digest.GetDigest()) != crypto.SHA256.Size() {
			return errors.New("its message digest is not a SHA-256")
		}
		c.digest = digest.GetDigest()
		c.signatures = [][]byte{signed.GetSignature()}
		return nil
	}
	envelope, err := b.Envelope()
	if err != nil {
		return err
	}
	return c.addEnvelope(envelope.RawEnvelope())
}

func (c *candidate) addEnvelope(envelope *dsse.Envelope) (err error) {
	if envelope.PayloadType != bundle.IntotoMediaType {
		return fmt.Errorf("the envelope holds %.100q, and not an in-toto statement", envelope.PayloadType)
	}
	if len(envelope.Signatures) > maxEnvelopeSignatures {
		return fmt.Errorf("the envelope has %d signatures, and the limit is %d", len(envelope.Signatures), maxEnvelopeSignatures)
	}
	c.envelope = envelope
	if c.payload, err = envelope.DecodeB64Payload(); err != nil {
		return fmt.Errorf("malformed envelope: %w", err)
	}
	for _, signature := range envelope.Signatures {
		if decoded, err := base64.StdEncoding.DecodeString(signature.Sig); err == nil {
			c.signatures = append(c.signatures, decoded)
		}
	}
	return nil
}

func (c *candidate) addAnnotations(annotations map[string]string) error {
	if leaf := annotations[certificateAnnotation]; leaf != "" {
		c.certificates = []byte(leaf + "\n" + annotations[chainAnnotation])
	}
	c.receipt = []byte(annotations[receiptAnnotation])
	if text := annotations[timestampAnnotation]; text != "" {
		var timestamp struct{ SignedRFC3161Timestamp []byte }
		if err := json.Unmarshal([]byte(text), &timestamp); err != nil {
			return fmt.Errorf("malformed timestamp: %w", err)
		}
		c.timestamps = [][]byte{timestamp.SignedRFC3161Timestamp}
	}
	return nil
}
