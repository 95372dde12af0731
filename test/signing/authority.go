package signing

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/big"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	ct "github.com/google/certificate-transparency-go"
	cttls "github.com/google/certificate-transparency-go/tls"
	ctx509 "github.com/google/certificate-transparency-go/x509"
	"github.com/google/certificate-transparency-go/x509util"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const year = 365 * 24 * time.Hour

// holder is a key with its certificate.
type holder struct {
	Signer
	parsed *x509.Certificate
}

// certify signs a certificate for a key. Without an issuer, it is signed by that key.
func certify(t testing.TB, key Signer, template *x509.Certificate, issuer *holder) *holder {
	t.Helper()
	issuer = cmp.Or(issuer, &holder{Signer: key, parsed: template})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, key.key.Public(), issuer.key)
	check(t, err)
	parsed, err := x509.ParseCertificate(der)
	check(t, err)
	key.Certificate = string(cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, der))
	key.Chain = issuer.Certificate + issuer.Chain
	return &holder{Signer: key, parsed: parsed}
}

func newAuthority(t testing.TB, name string, issuer *holder) *holder {
	t.Helper()
	return certify(t, NewKey(t), &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-year),
		NotAfter:              time.Now().Add(year),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, issuer)
}

// CA is a certificate authority like Fulcio, with one intermediate and a certificate log.
type CA struct {
	// Root, Chain and CertificateLogKey are PEM. Chain is the intermediate and then the root.
	Root, Chain, CertificateLogKey string

	root, intermediate *holder
	log                Signer
}

// Identity is what a certificate says.
type Identity struct {
	// Subject is an email address or a URI. Without it, the certificate has no name.
	Subject, Issuer string
	// Extensions are Fulcio's, by the last part of their number, from 2 to 6.
	Extensions map[int]string
	// Issued defaults to a minute ago, and Lifetime to an hour.
	Issued   time.Time
	Lifetime time.Duration
	// NoSCT keeps the certificate out of the certificate log.
	NoSCT bool
}

// NewCA returns a certificate authority with new keys.
func NewCA(t testing.TB) *CA {
	t.Helper()
	ca := &CA{root: newAuthority(t, "root", nil), log: NewKey(t)}
	ca.intermediate = newAuthority(t, "intermediate", ca.root)
	ca.Root = ca.root.Certificate
	ca.Chain = ca.intermediate.Certificate + ca.Root
	ca.CertificateLogKey = ca.log.PublicKey
	return ca
}

// Issue returns a signer with a new key, and a certificate for signing code.
func (ca *CA) Issue(t testing.TB, identity Identity) Signer {
	t.Helper()
	issued := cmp.Or(identity.Issued, time.Now().Add(-time.Minute))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()),
		NotBefore:    issued,
		NotAfter:     issued.Add(cmp.Or(identity.Lifetime, time.Hour)),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	if strings.Contains(identity.Subject, "://") {
		uri, err := url.Parse(identity.Subject)
		check(t, err)
		template.URIs = []*url.URL{uri}
	} else if identity.Subject != "" {
		template.EmailAddresses = []string{identity.Subject}
	}
	addExtension := func(number int, value string) {
		id := asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, number}
		template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: id, Value: []byte(value)})
	}
	if identity.Issuer != "" {
		addExtension(1, identity.Issuer)
	}
	for number, value := range identity.Extensions {
		addExtension(number, value)
	}

	key := NewKey(t)
	leaf := certify(t, key, template, ca.intermediate)
	if identity.NoSCT {
		return leaf.Signer
	}
	template.ExtraExtensions = append(template.ExtraExtensions, ca.sct(t, leaf.parsed))
	return certify(t, key, template, ca.intermediate).Signer
}

// sct returns the extension in which the certificate log vouches for the rest of a certificate.
func (ca *CA) sct(t testing.TB, leaf *x509.Certificate) pkix.Extension {
	t.Helper()
	sct := ct.SignedCertificateTimestamp{
		LogID:     ct.LogID{KeyID: [sha256.Size]byte(logID(t, ca.log))},
		Timestamp: uint64(leaf.NotBefore.UnixMilli()),
	}
	input, err := ct.SerializeSCTSignatureInput(sct, ct.LogEntry{Leaf: ct.MerkleTreeLeaf{TimestampedEntry: &ct.TimestampedEntry{
		EntryType: ct.PrecertLogEntryType,
		PrecertEntry: &ct.PreCert{
			IssuerKeyHash:  sha256.Sum256(ca.intermediate.parsed.RawSubjectPublicKeyInfo),
			TBSCertificate: leaf.RawTBSCertificate,
		},
	}}})
	check(t, err)
	sct.Signature = ct.DigitallySigned{
		Algorithm: cttls.SignatureAndHashAlgorithm{Hash: cttls.SHA256, Signature: cttls.ECDSA},
		Signature: ca.log.sign(t, input),
	}
	list, err := x509util.MarshalSCTsIntoSCTList([]*ct.SignedCertificateTimestamp{&sct})
	check(t, err)
	encoded, err := cttls.Marshal(*list)
	check(t, err)
	value, err := asn1.Marshal(encoded)
	check(t, err)
	return pkix.Extension{Id: asn1.ObjectIdentifier(ctx509.OIDExtensionCTSCT), Value: value}
}

// TimestampAuthority makes RFC 3161 timestamps.
type TimestampAuthority struct {
	// Chain is PEM: the leaf and then the root.
	Chain string

	root, leaf *holder
}

// NewTimestampAuthority returns an authority with new keys.
func NewTimestampAuthority(t testing.TB) *TimestampAuthority {
	t.Helper()
	// RFC 3161 wants the usage to be critical, and Go does not mark it so.
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	check(t, err)
	root := newAuthority(t, "timestamp root", nil)
	leaf := certify(t, NewKey(t), &x509.Certificate{
		Subject:         pkix.Name{CommonName: "timestamps"},
		NotBefore:       root.parsed.NotBefore,
		NotAfter:        root.parsed.NotAfter,
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}},
	}, root)
	return &TimestampAuthority{Chain: leaf.Certificate + leaf.Chain, root: root, leaf: leaf}
}

func (a *TimestampAuthority) stamp(t testing.TB, content []byte, at time.Time) []byte {
	t.Helper()
	hash := sha256.Sum256(content)
	stamp := timestamp.Timestamp{
		HashAlgorithm:     crypto.SHA256,
		HashedMessage:     hash[:],
		Time:              at,
		Policy:            asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 2},
		AddTSACertificate: true,
	}
	response, err := stamp.CreateResponseWithOpts(a.leaf.parsed, a.leaf.key, crypto.SHA256)
	check(t, err)
	return response
}
