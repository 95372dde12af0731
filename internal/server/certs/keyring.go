package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The Secret's keys beside tls.crt and tls.key. Both list CAs, the newest first.
const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
)

// backdate lets an API server whose clock is behind accept a new certificate.
const backdate = time.Hour

// keyPair is a certificate with its private key.
type keyPair struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// keyring is the content of the Secret.
type keyring struct {
	// cas are trusted, the newest first. There are several only during a renewal.
	cas []keyPair
	// serving is nil if it is missing or unreadable.
	serving *keyPair
}

// decodeKeyring reads what is usable in a Secret's data, and leaves out the rest.
func decodeKeyring(data map[string][]byte) keyring {
	var ring keyring
	cas, _ := certutil.ParseCertsPEM(data[caCertKey]) // unreadable CAs are replaced
	for block, rest := pem.Decode(data[caKeyKey]); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := keyutil.ParsePrivateKeyPEM(pem.EncodeToMemory(block))
		if key, ok := parsed.(*ecdsa.PrivateKey); ok {
			if i := slices.IndexFunc(cas, func(ca *x509.Certificate) bool { return key.PublicKey.Equal(ca.PublicKey) }); i >= 0 {
				ring.cas = append(ring.cas, keyPair{cas[i], key})
			}
		}
	}
	if pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]); err == nil {
		if key, ok := pair.PrivateKey.(*ecdsa.PrivateKey); ok {
			ring.serving = &keyPair{pair.Leaf, key}
		}
	}
	return ring
}

// encode returns the Secret's data. The ring must have a serving certificate.
func (r keyring) encode() (map[string][]byte, error) {
	data := map[string][]byte{}
	add := func(certKey, keyKey string, pair keyPair) error {
		key, err := keyutil.MarshalPrivateKeyToPEM(pair.key)
		data[keyKey] = append(data[keyKey], key...)
		data[certKey] = append(data[certKey], pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: pair.cert.Raw})...)
		return err
	}
	for _, ca := range r.cas {
		if err := add(caCertKey, caKeyKey, ca); err != nil {
			return nil, err
		}
	}
	return data, add(corev1.TLSCertKey, corev1.TLSPrivateKeyKey, *r.serving)
}

func newCA(now time.Time, validity time.Duration) (keyPair, error) {
	return sign(&x509.Certificate{
		Subject:   pkix.Name{CommonName: "Sluice CA " + now.UTC().Format(time.RFC3339)},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(validity),
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}, nil)
}

// newServing issues a certificate that never outlives ca.
func newServing(ca keyPair, hosts []string, now time.Time, validity time.Duration) (keyPair, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "sluice"},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(min(validity, ca.cert.NotAfter.Sub(now))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &ca)
}

// sign makes a key and its certificate, which is self-signed if ca is nil.
func sign(template *x509.Certificate, ca *keyPair) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if ca == nil {
		ca = &keyPair{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return keyPair{}, err
	}
	cert, err := x509.ParseCertificate(der)
	return keyPair{cert, key}, err
}
