package cosign

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/sigstore/sigstore-go/pkg/root"

	"sluice.dev/sluice/internal/registry/cosign/trustroot"
	"sluice.dev/sluice/pkg/engine"
)

// checker is an attestor with its keys and certificates parsed. It serves one query.
type checker struct {
	attestor engine.Attestor
	hash     crypto.Hash
	// key is nil if the signature must carry a certificate.
	key crypto.PublicKey
	// certificate is the attestor's own, if it must lead to a root.
	certificate *x509.Certificate
	// trust returns the attestor's own authorities and logs, with those of the trusted
	// root for the rest. It may have to fetch that, so it is called as late as possible.
	trust func() (*trust, error)

	http *http.Client
	// searches counts the searches of the log.
	searches atomic.Int32
}

// trust is whom an attestor relies on. It is a [root.TrustedMaterial].
type trust struct {
	root.BaseTrustedMaterial
	authorities          []root.CertificateAuthority
	timestampAuthorities []root.TimestampingAuthority
	logs                 map[string]*root.TransparencyLog
	certificateLogs      map[string]*root.TransparencyLog
}

func (t *trust) RekorLogs() map[string]*root.TransparencyLog { return t.logs }
func (t *trust) CTLogs() map[string]*root.TransparencyLog    { return t.certificateLogs }

func (v *Verifier) newChecker(ctx context.Context, attestor engine.Attestor) (*checker, error) {
	hash, known := hashes[cmp.Or(attestor.HashAlgorithm, "sha256")]
	if !known {
		return nil, fmt.Errorf("invalid signature algorithm %q", attestor.HashAlgorithm)
	}
	c := &checker{attestor: attestor, hash: hash, http: v.http}
	own := &trust{}
	if err := c.parseSigner(own); err != nil {
		return nil, err
	}
	if err := own.parseWitnesses(attestor); err != nil {
		return nil, err
	}
	c.trust = sync.OnceValues(func() (*trust, error) {
		if !c.needsTrustedRoot(own) {
			return own, nil
		}
		trusted, err := v.trustedRoot(ctx, attestor)
		if err != nil {
			return nil, fmt.Errorf("failed to load the trusted root: %w", err)
		}
		own.fillFrom(trusted)
		return own, nil
	})
	return c, nil
}

// checksChain reports whether the signer is known by a certificate that must lead to a root.
func (c *checker) checksChain() bool {
	return c.key == nil || c.certificate != nil
}

func (c *checker) needsTrustedRoot(own *trust) bool {
	a := c.attestor
	if !a.IgnoreLog && own.logs == nil {
		return true
	}
	if !c.checksChain() {
		return false
	}
	// A trusted root that the attestor names may hold the authority of its timestamps.
	named := a.TrustedRoot != "" || a.TUFMirror != "" || a.TUFRoot != ""
	return own.authorities == nil || (!a.IgnoreSCT && own.certificateLogs == nil) || (named && own.timestampAuthorities == nil)
}

func (v *Verifier) trustedRoot(ctx context.Context, attestor engine.Attestor) (*root.TrustedRoot, error) {
	if attestor.TrustedRoot != "" {
		return trustroot.Parse([]byte(attestor.TrustedRoot))
	}
	return v.roots.Get(ctx, trustroot.Source{Mirror: attestor.TUFMirror, Root: attestor.TUFRoot})
}

// fillFrom takes from a trusted root whatever the attestor has not replaced.
func (t *trust) fillFrom(trusted *root.TrustedRoot) {
	if t.authorities == nil {
		t.authorities = trusted.FulcioCertificateAuthorities()
	}
	if t.timestampAuthorities == nil {
		t.timestampAuthorities = trusted.TimestampingAuthorities()
	}
	if t.logs == nil {
		t.logs = trusted.RekorLogs()
	}
	if t.certificateLogs == nil {
		t.certificateLogs = trusted.CTLogs()
	}
}

// parseSigner reads the fields that say who must have signed.
func (c *checker) parseSigner(own *trust) (err error) {
	a := c.attestor
	hasKey, hasCertificates := a.PublicKey != "", a.Certificate != "" || a.CertificateChain != ""
	switch {
	case hasKey && !hasCertificates && !a.Keyless:
		if c.key, err = parseKey(a.PublicKey); err != nil {
			return fmt.Errorf("failed to load public key from PEM: %w", err)
		}
	case hasCertificates && !hasKey && !a.Keyless:
		return c.parseCertificates(own)
	case a.Keyless && !hasKey && !hasCertificates:
		if own.authorities, err = parseRoots(a.Roots); err != nil {
			return fmt.Errorf("failed to load roots: %w", err)
		}
	default:
		return errors.New("an attestor needs exactly one of a key, certificates and keyless")
	}
	return nil
}

func (c *checker) parseCertificates(own *trust) (err error) {
	a := c.attestor
	if a.Certificate == "" {
		if own.authorities, err = parseRoots(a.CertificateChain); err != nil {
			return fmt.Errorf("failed to load the certificate chain: %w", err)
		}
		return nil
	}
	certificates, err := parseCertificates([]byte(a.Certificate), maxChain)
	if err != nil {
		return fmt.Errorf("failed to load the certificate: %w", err)
	}
	c.key = certificates[0].PublicKey
	if c.key == nil {
		return errors.New("failed to load the certificate: its key is of an unknown type")
	}
	if a.CertificateChain == "" {
		return nil
	}
	chain, err := parseCertificates([]byte(a.CertificateChain), maxChain)
	if err != nil {
		return fmt.Errorf("failed to load the certificate chain: %w", err)
	}
	last := len(chain) - 1
	c.certificate = certificates[0]
	own.authorities = []root.CertificateAuthority{&root.FulcioCertificateAuthority{Root: chain[last], Intermediates: chain[:last]}}
	return nil
}

// parseWitnesses reads the fields that say who must have seen the signature or the certificate.
func (t *trust) parseWitnesses(a engine.Attestor) (err error) {
	if t.logs, err = parseLog(a.LogKey, a.LogURL); err != nil {
		return fmt.Errorf("failed to load the transparency log's key: %w", err)
	}
	if t.certificateLogs, err = parseLog(a.CertificateLogKey, ""); err != nil {
		return fmt.Errorf("failed to load the certificate log's key: %w", err)
	}
	if t.timestampAuthorities, err = parseTimestampChain(a.TimestampChain); err != nil {
		return fmt.Errorf("failed to load the timestamp authority's chain: %w", err)
	}
	return nil
}
