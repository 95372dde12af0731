package cosign

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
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

const (
	// maxEnvelopeSignatures bounds the work that one envelope can cause. Cosign writes one.
	maxEnvelopeSignatures = 10
	// Only a statement has reason to be large. The rest has a few KiB, and takes many times
	// its size in memory when it is decoded, so its bytes and its JSON values are bounded.
	maxMetadataBytes = 1 << 20
	maxValues        = 50_000
)

// checkValues refuses JSON with very many values, before it is decoded. A statement is in base64, and counts as one.
func checkValues(text []byte) error {
	if bytes.Count(text, []byte(",")) > maxValues {
		return fmt.Errorf("it has more than the limit of %d values", maxValues)
	}
	return nil
}

func checkSize(part string, size int) error {
	if size > maxMetadataBytes {
		return fmt.Errorf("the %s is larger than the limit of %d MiB", part, maxMetadataBytes>>20)
	}
	return nil
}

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
	if err := checkSize("payload", len(content)); err != nil {
		return nil, err
	}
	signature, err := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
	if err != nil {
		return nil, fmt.Errorf("malformed signature: %w", err)
	}
	c := &candidate{payload: content, signatures: [][]byte{signature}}
	return c, c.addAnnotations(layer.Annotations)
}

// readEnvelope reads a layer of an .att tag.
func readEnvelope(layer v1.Descriptor, content []byte) (*candidate, error) {
	if err := checkValues(content); err != nil {
		return nil, fmt.Errorf("malformed envelope: %w", err)
	}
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
	b, err := parseBundle(content)
	if err != nil {
		return nil, fmt.Errorf("malformed bundle: %w", err)
	}
	c := &candidate{}
	if err := c.addBundle(b); err != nil {
		return nil, fmt.Errorf("malformed bundle: %w", err)
	}
	return c, nil
}

func parseBundle(content []byte) (*bundle.Bundle, error) {
	if err := checkValues(content); err != nil {
		return nil, err
	}
	var message protobundle.Bundle
	if err := protojson.Unmarshal(content, &message); err != nil {
		return nil, err
	}
	if err := checkSize("verification material", proto.Size(message.GetVerificationMaterial())); err != nil {
		return nil, err
	}
	return bundle.NewBundle(&message)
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
