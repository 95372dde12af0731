package cosign

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/sigstore/rekor-tiles/v2/pkg/note"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const (
	// maxChain bounds a chain of certificates: a leaf, ten intermediates and a root.
	maxChain = 12
	// maxRoots bounds a list of roots. It is above the size of an operating system's.
	maxRoots = 200
	// maxRSABits bounds the time that one certificate can take to check. Go's TLS has the same limit.
	maxRSABits = 8192
)

// cleanPEM drops what editors and YAML put before a line, and what the decoder does not skip.
func cleanPEM(text []byte) []byte {
	var clean []byte
	for line := range bytes.Lines(text) {
		clean = append(clean, bytes.TrimLeft(line, "\ufeff \t")...)
	}
	return clean
}

func parseKey(text string) (crypto.PublicKey, error) {
	data := cleanPEM([]byte(text))
	_, rest := pem.Decode(data)
	if second, _ := pem.Decode(rest); second != nil {
		return nil, errors.New("there is more than one key")
	}
	return cryptoutils.UnmarshalPEMToPublicKey(data)
}

// parseCertificates returns at least one certificate, and at most limit.
func parseCertificates(text []byte, limit int) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(cleanPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		if len(certificates) == limit {
			return nil, fmt.Errorf("there are more than %d certificates", limit)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		if key, isRSA := certificate.PublicKey.(*rsa.PublicKey); isRSA && key.N.BitLen() > maxRSABits {
			return nil, fmt.Errorf("a certificate's key has more than %d bits", maxRSABits)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("there is no certificate in PEM")
	}
	return certificates, nil
}

// parseRoots makes an authority of each certificate. Empty text gives nil.
func parseRoots(text string) ([]root.CertificateAuthority, error) {
	if text == "" {
		return nil, nil
	}
	certificates, err := parseCertificates([]byte(text), maxRoots)
	if err != nil {
		return nil, err
	}
	var authorities []root.CertificateAuthority
	for _, certificate := range certificates {
		authorities = append(authorities, &root.FulcioCertificateAuthority{Root: certificate})
	}
	return authorities, nil
}

// parseLog returns the log that has a key, by each ID that it may have. Empty text gives nil.
func parseLog(text, address string) (map[string]*root.TransparencyLog, error) {
	if text == "" {
		return nil, nil
	}
	key, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	keyHash := sha256.Sum256(der)
	ids := [][]byte{keyHash[:]}
	// In Rekor's second version, the log's host is part of its ID.
	if parsed, err := url.Parse(address); err == nil {
		if _, id, err := note.KeyHash(parsed.Hostname(), key); err == nil {
			ids = append(ids, id)
		}
	}

	logs := map[string]*root.TransparencyLog{}
	for _, id := range ids {
		logs[hex.EncodeToString(id)] = &root.TransparencyLog{
			BaseURL:           address,
			ID:                id,
			PublicKey:         key,
			HashFunc:          crypto.SHA256,
			SignatureHashFunc: crypto.SHA256,
			// The key is good at any time, but sigstore-go refuses a log without a start.
			ValidityPeriodStart: time.Unix(1, 0),
		}
	}
	return logs, nil
}

// parseTimestampChain makes an authority of each root in a chain. Empty text gives nil.
func parseTimestampChain(text string) ([]root.TimestampingAuthority, error) {
	if text == "" {
		return nil, nil
	}
	certificates, err := parseCertificates([]byte(text), maxRoots)
	if err != nil {
		return nil, err
	}
	var leaf *x509.Certificate
	var intermediates, roots []*x509.Certificate
	for _, certificate := range certificates {
		switch {
		case !certificate.IsCA && leaf != nil:
			return nil, errors.New("there is more than one leaf")
		case !certificate.IsCA:
			leaf = certificate
		case bytes.Equal(certificate.RawSubject, certificate.RawIssuer):
			roots = append(roots, certificate)
		default:
			intermediates = append(intermediates, certificate)
		}
	}
	if len(roots) == 0 {
		return nil, errors.New("there is no root")
	}
	var authorities []root.TimestampingAuthority
	for _, certificate := range roots {
		authorities = append(authorities, &root.SigstoreTimestampingAuthority{Root: certificate, Intermediates: intermediates, Leaf: leaf})
	}
	return authorities, nil
}
