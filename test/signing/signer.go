package signing

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"sluice.dev/sluice/pkg/engine/model"
)

// The media types of layers and of referrers.
const (
	SimpleSigningType     = "application/vnd.dev.cosign.simplesigning.v1+json"
	EnvelopeType          = "application/vnd.dsse.envelope.v1+json"
	SignatureArtifactType = "application/vnd.dev.cosign.artifact.sig.v1+json"
	BundleType            = "application/vnd.dev.sigstore.bundle.v0.3+json"
)

// The annotations of a layer.
const (
	SignatureAnnotation   = "dev.cosignproject.cosign/signature"
	CertificateAnnotation = "dev.sigstore.cosign/certificate"
	ChainAnnotation       = "dev.sigstore.cosign/chain"
	ReceiptAnnotation     = "dev.sigstore.cosign/bundle"
	TimestampAnnotation   = "dev.sigstore.cosign/rfc3161timestamp"
)

const (
	statementType     = "application/vnd.in-toto+json"
	signPredicateType = "https://sigstore.dev/cosign/sign/v1"
)

// Signer is a key, and the way in which it signs. Change the fields of a copy to vary that.
type Signer struct {
	// PublicKey is PEM. So are Certificate and Chain, which a signature carries if they are set.
	PublicKey, Certificate, Chain string
	// Format defaults to cosign's tags, and Hash to SHA-256.
	Format model.SignatureFormat
	Hash   crypto.Hash
	// Log, if set, records each signature, and its receipt is stored with it.
	Log *Log
	// TimestampAuthority, if set, stamps each signature.
	TimestampAuthority *TimestampAuthority
	// Time is when those two see the signature. It defaults to now.
	Time time.Time

	key crypto.Signer
}

// NewKey returns a signer with a new key of cosign's default type.
func NewKey(t testing.TB) Signer {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	return FromKey(t, key)
}

// FromKey returns a signer with an ECDSA, RSA or Ed25519 key.
func FromKey(t testing.TB, key crypto.Signer) Signer {
	t.Helper()
	public, err := cryptoutils.MarshalPublicKeyToPEM(key.Public())
	check(t, err)
	return Signer{PublicKey: string(public), key: key}
}

// Sign signs an image, with annotations that may be nil.
func (s Signer) Sign(t testing.TB, image Image, annotations map[string]string) {
	t.Helper()
	s.Store(t, image, s.Signature(t, image.Digest, annotations))
}

// Attest signs a statement about an image. The predicate is JSON.
func (s Signer) Attest(t testing.TB, image Image, predicateType, predicate string) {
	t.Helper()
	s.Store(t, image, s.Attestation(t, image.Digest, predicateType, predicate))
}

// Store puts a layer where the signer's format keeps it.
func (s Signer) Store(t testing.TB, image Image, layer Layer) {
	t.Helper()
	switch {
	case s.Format == model.SigstoreBundles:
		image.Refer(t, BundleType, layer)
	case layer.MediaType == EnvelopeType:
		image.Append(t, ".att", layer)
	case s.Format == model.CosignReferrers:
		image.Refer(t, SignatureArtifactType, layer)
	default:
		image.Append(t, ".sig", layer)
	}
}

// Signature returns a signature of a digest, without storing it.
func (s Signer) Signature(t testing.TB, digest string, annotations map[string]string) Layer {
	t.Helper()
	if s.Format == model.SigstoreBundles {
		return s.bundle(t, statement(t, digest, signPredicateType, "{}", annotations))
	}
	payload := toJSON(t, object{
		"critical": object{"type": "cosign container image signature", "image": object{"docker-manifest-digest": digest}},
		"optional": annotations,
	})
	signed := s.SignBlob(t, payload)
	layer := Layer{MediaType: SimpleSigningType, Content: payload, Annotations: s.annotations(t, signed.Receipt, signed.Signature)}
	layer.Annotations[SignatureAnnotation] = base64.StdEncoding.EncodeToString(signed.Signature)
	return layer
}

// Attestation returns an attestation of a digest, without storing it.
func (s Signer) Attestation(t testing.TB, digest, predicateType, predicate string) Layer {
	t.Helper()
	payload := statement(t, digest, predicateType, predicate, nil)
	if s.Format == model.SigstoreBundles {
		return s.bundle(t, payload)
	}
	envelope, _ := s.envelope(t, payload)
	var receipt []byte
	if s.Log != nil {
		receipt = s.Log.addEnvelope(t, s, envelope).receipt(t)
	}
	layer := Layer{MediaType: EnvelopeType, Content: envelope, Annotations: s.annotations(t, receipt, envelope)}
	layer.Annotations["predicateType"] = predicateType
	return layer
}

// SignBlob returns a detached signature.
func (s Signer) SignBlob(t testing.TB, blob []byte) model.BlobSignature {
	t.Helper()
	signed := model.BlobSignature{Signature: s.sign(t, blob), Certificate: []byte(s.Certificate)}
	if s.Log != nil {
		signed.Receipt = s.Log.addBlob(t, s, blob, signed.Signature).receipt(t)
	}
	return signed
}

func (s Signer) hash() crypto.Hash { return cmp.Or(s.Hash, crypto.SHA256) }
func (s Signer) time() time.Time   { return cmp.Or(s.Time, time.Now()) }

func (s Signer) signer(t testing.TB) signature.Signer {
	t.Helper()
	signer, err := signature.LoadSigner(s.key, s.hash())
	check(t, err)
	return signer
}

func (s Signer) sign(t testing.TB, message []byte) []byte {
	t.Helper()
	raw, err := s.signer(t).SignMessage(bytes.NewReader(message))
	check(t, err)
	return raw
}

func (s Signer) annotations(t testing.TB, receipt, stamped []byte) map[string]string {
	t.Helper()
	annotations := map[string]string{}
	if s.Certificate != "" {
		annotations[CertificateAnnotation], annotations[ChainAnnotation] = s.Certificate, s.Chain
	}
	if receipt != nil {
		annotations[ReceiptAnnotation] = string(receipt)
	}
	if s.TimestampAuthority != nil {
		stamp := s.TimestampAuthority.stamp(t, stamped, s.time())
		annotations[TimestampAnnotation] = string(toJSON(t, object{"SignedRFC3161Timestamp": stamp}))
	}
	return annotations
}

func statement(t testing.TB, digest, predicateType, predicate string, annotations map[string]string) []byte {
	t.Helper()
	algorithm, value, _ := strings.Cut(digest, ":")
	subject := object{"digest": object{algorithm: value}}
	if annotations != nil {
		subject["annotations"] = annotations
	}
	return toJSON(t, object{
		"_type":         "https://in-toto.io/Statement/v1",
		"subject":       []object{subject},
		"predicateType": predicateType,
		"predicate":     json.RawMessage(predicate),
	})
}

func (s Signer) envelope(t testing.TB, payload []byte) (envelope, raw []byte) {
	t.Helper()
	raw = s.sign(t, dsse.PAE(statementType, payload))
	return toJSON(t, object{"payloadType": statementType, "payload": payload, "signatures": []object{{"sig": raw}}}), raw
}

func (s Signer) bundle(t testing.TB, payload []byte) Layer {
	t.Helper()
	envelope, raw := s.envelope(t, payload)
	material := object{}
	if block, _ := pem.Decode([]byte(s.Certificate)); block != nil {
		material["certificate"] = object{"rawBytes": block.Bytes}
	} else {
		material["publicKey"] = object{"hint": "key"}
	}
	if s.Log != nil {
		material["tlogEntries"] = []object{s.Log.bundleEntry(t, s.Log.addEnvelope(t, s, envelope))}
	}
	if s.TimestampAuthority != nil {
		stamp := s.TimestampAuthority.stamp(t, raw, s.time())
		material["timestampVerificationData"] = object{"rfc3161Timestamps": []object{{"signedTimestamp": stamp}}}
	}
	content := toJSON(t, object{"mediaType": BundleType, "verificationMaterial": material, "dsseEnvelope": json.RawMessage(envelope)})
	return Layer{MediaType: BundleType, Content: content}
}
