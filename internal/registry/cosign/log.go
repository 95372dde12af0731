package cosign

import (
	"bytes"
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	// Cosign logged attestations as this type until version 2.2, and sigstore-go does not register it.
	_ "github.com/sigstore/rekor/pkg/types/intoto/v0.0.1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
)

var errNoReceipt = errors.New("the signature has no receipt from a transparency log")

// logRecord is what a log signs when it promises to include an entry.
type logRecord struct {
	Body           []byte `json:"body"`
	IntegratedTime int64  `json:"integratedTime"`
	LogIndex       int64  `json:"logIndex"`
	LogID          string `json:"logID"`
}

func (r logRecord) entry(promise []byte) (*tlog.Entry, error) {
	id, err := hex.DecodeString(r.LogID)
	if err != nil {
		return nil, err
	}
	return tlog.NewEntry(r.Body, r.IntegratedTime, r.LogIndex, id, promise, nil) //nolint:staticcheck // Its successor wants a bundle's protobuf.
}

// checkLog verifies that a trusted log has the signature, and returns the time that the
// log vouches for. A log of Rekor's second version vouches for none.
func (c *checker) checkLog(ctx context.Context, s *signed, trust *trust) ([]time.Time, error) {
	entries, err := c.logEntries(ctx, s)
	if err != nil {
		return nil, err
	}
	problem := errors.New("the signature is not in the transparency log")
	for _, entry := range entries {
		if err := c.checkEntry(entry, s, trust); err != nil {
			problem = fmt.Errorf("invalid transparency log entry: %w", err)
			continue
		}
		if !entry.HasInclusionPromise() {
			return nil, nil
		}
		return []time.Time{entry.IntegratedTime()}, nil
	}
	return nil, problem
}

// logEntries returns the entries that are stored with a signature, or else searches the log.
func (c *checker) logEntries(ctx context.Context, s *signed) ([]*tlog.Entry, error) {
	switch {
	case len(s.entries) > 0:
		return s.entries, nil
	case len(s.receipt) > 0:
		if err := checkSize("receipt", len(s.receipt)); err != nil {
			return nil, err
		}
		var receipt struct {
			SignedEntryTimestamp []byte
			Payload              logRecord
		}
		if err := json.Unmarshal(s.receipt, &receipt); err != nil {
			return nil, fmt.Errorf("malformed receipt: %w", err)
		}
		entry, err := receipt.Payload.entry(receipt.SignedEntryTimestamp)
		if err != nil {
			return nil, fmt.Errorf("malformed receipt: %w", err)
		}
		return []*tlog.Entry{entry}, nil
	case c.attestor.LogURL != "" && (s.envelope == nil || s.envelopeJSON != nil):
		// A bundle does not keep the text of its envelope, by which a log would know it.
		return c.searchLog(ctx, s)
	default:
		return nil, errNoReceipt
	}
}

// checkEntry verifies that a trusted log made an entry, and that it is for this signature, key and payload.
func (c *checker) checkEntry(entry *tlog.Entry, s *signed, trust *trust) error {
	if id := hex.EncodeToString([]byte(entry.LogKeyID())); trust.logs[id] == nil {
		return fmt.Errorf("the log with the ID %.64s is not trusted", id)
	}
	if entry.HasInclusionPromise() {
		if err := tlog.VerifySET(entry, trust.logs); err != nil {
			return err
		}
	}
	subject := &logSubject{signed: s, entry: entry, byCertificate: c.key == nil}

	var body intotoBody
	if json.Unmarshal(entry.TransparencyLogEntry().GetCanonicalizedBody(), &body) == nil && body.Kind == "intoto" && body.APIVersion == "0.0.1" {
		return body.check(subject)
	}
	_, err := verify.VerifyTlogEntry(subject, &keyedTrust{trust: trust, signed: s}, 1, false)
	return err
}

// intotoBody is the first version of an intoto entry. It has the hash of the whole envelope in place of the signature.
type intotoBody struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Spec       struct {
		Content struct {
			Hash struct {
				Value string `json:"value"`
			} `json:"hash"`
		} `json:"content"`
		PublicKey []byte `json:"publicKey"`
	} `json:"spec"`
}

func (b *intotoBody) check(subject *logSubject) error {
	if !subject.entry.HasInclusionPromise() {
		return errors.New("the log has not signed it")
	}
	hash := sha256.Sum256(subject.envelopeJSON)
	if subject.envelopeJSON == nil || b.Spec.Content.Hash.Value != hex.EncodeToString(hash[:]) {
		return errors.New("it is for another envelope")
	}
	var logged crypto.PublicKey
	if certificates, err := parseCertificates(b.Spec.PublicKey, maxChain); err == nil {
		logged = certificates[0]
	} else if logged, err = cryptoutils.UnmarshalPEMToPublicKey(b.Spec.PublicKey); err != nil {
		return err
	}
	if !subject.CompareKey(logged, nil) {
		return errors.New("it is for another key")
	}
	return nil
}

// logSubject shows a signature and one of its entries to sigstore-go. It is a
// [verify.SignedEntity], and its own [verify.VerificationContent].
type logSubject struct {
	verify.BaseSignedEntity
	*signed
	entry *tlog.Entry
	// byCertificate says that the signer is known by the certificate that the signature
	// carries. The log must then have that certificate, for those who watch it for their name.
	byCertificate bool
}

func (l *logSubject) TlogEntries() ([]*tlog.Entry, error) {
	return []*tlog.Entry{l.entry}, nil
}

func (l *logSubject) SignatureContent() (verify.SignatureContent, error) {
	if l.envelope == nil {
		return bundle.NewMessageSignature(l.payloadDigest(l.hash), hashName(l.hash), l.signature), nil
	}
	return &signedEnvelope{Envelope: &bundle.Envelope{Envelope: l.envelope}, signature: l.signature}, nil
}

func (l *logSubject) VerificationContent() (verify.VerificationContent, error) {
	return l, nil
}

// CompareKey reports whether the key or certificate in a log is the signer's.
func (l *logSubject) CompareKey(logged any, _ root.TrustedMaterial) bool {
	certificate, isCertificate := logged.(*x509.Certificate)
	switch {
	case l.byCertificate:
		return isCertificate && bytes.Equal(certificate.Raw, l.certificate.Raw)
	case isCertificate:
		return cryptoutils.EqualKeys(l.key, certificate.PublicKey) == nil
	default:
		return cryptoutils.EqualKeys(l.key, logged) == nil
	}
}

// ValidAtTime passes over an entry from a time at which the certificate was not valid. A key has no such time.
func (l *logSubject) ValidAtTime(at time.Time, _ root.TrustedMaterial) bool {
	return l.certificate == nil || (!at.Before(l.certificate.NotBefore) && !at.After(l.certificate.NotAfter))
}

// Certificate returns the entry's certificate, if it is the signer's. With PublicKey, it
// tells sigstore-go in which form the signer was logged.
func (l *logSubject) Certificate() *x509.Certificate {
	if logged, ok := l.entry.PublicKey().(*x509.Certificate); ok && l.CompareKey(logged, nil) {
		return logged
	}
	if l.byCertificate {
		return l.certificate
	}
	return nil
}

func (l *logSubject) Intermediates() []*x509.Certificate  { return nil }
func (l *logSubject) PublicKey() verify.PublicKeyProvider { return bundle.PublicKey{} }

// signedEnvelope is an envelope with the one of its signatures that was verified.
type signedEnvelope struct {
	*bundle.Envelope
	signature []byte
}

func (e *signedEnvelope) Signature() []byte { return e.signature }

// keyedTrust adds the signer's key to the trusted material, where sigstore-go looks for it.
type keyedTrust struct {
	*trust
	signed *signed
}

func (t *keyedTrust) PublicKeyVerifier(string) (root.TimeConstrainedVerifier, error) {
	verifier, err := signature.LoadVerifier(t.signed.key, t.signed.hash)
	if err != nil {
		return nil, err
	}
	return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
}
