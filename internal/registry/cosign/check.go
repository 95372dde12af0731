package cosign

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"sluice.dev/sluice/pkg/engine"
)

// maxTimestamps bounds the work that one signature can cause. Cosign writes one.
const maxTimestamps = 10

// signed is a candidate with a signature that is good for a key. Whether the key is to be
// trusted is a further question, unless it is the attestor's own.
type signed struct {
	*candidate
	key       crypto.PublicKey
	hash      crypto.Hash
	signature []byte
	// certificate is one for the key, or nil. The signature carried the issuers.
	certificate *x509.Certificate
	issuers     []*x509.Certificate
}

// check verifies a candidate against every field of the attestor, and returns its signer.
// If no log or timestamp says when it was signed, it expires with its certificates.
//
// What needs no network comes first. A stranger's signature thus cannot turn a failure
// into an error by making Sluice ask a log that is down.
func (c *checker) check(ctx context.Context, candidate *candidate) (_ engine.Signer, expires time.Time, _ error) {
	s, err := c.checkSignature(candidate)
	if err != nil {
		return engine.Signer{}, time.Time{}, err
	}
	trust, err := c.trust()
	if err != nil {
		return engine.Signer{}, time.Time{}, err
	}
	if c.checksChain() {
		if err := c.checkIssuance(s, trust); err != nil {
			return engine.Signer{}, time.Time{}, err
		}
	}
	times, err := c.checkTimestamps(s, trust)
	if err != nil {
		return engine.Signer{}, time.Time{}, err
	}
	if !c.attestor.IgnoreLog {
		logged, err := c.checkLog(ctx, s, trust)
		if err != nil {
			return engine.Signer{}, time.Time{}, err
		}
		times = append(times, logged...)
	}
	if !c.checksChain() {
		return engine.Signer{}, time.Time{}, nil
	}

	if len(times) == 0 {
		chains, err := chainsAt(time.Now(), s, trust)
		if err != nil {
			return engine.Signer{}, time.Time{}, err
		}
		endsFirst := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
		expires = slices.MinFunc(slices.Concat(chains...), endsFirst).NotAfter
	}
	for _, at := range times {
		if _, err := chainsAt(at, s, trust); err != nil {
			return engine.Signer{}, time.Time{}, err
		}
	}
	signer, err := signerOf(s.certificate)
	return signer, expires, err
}

// checkSignature verifies a signature with the attestor's key, or else with that of its certificate.
func (c *checker) checkSignature(candidate *candidate) (*signed, error) {
	s := &signed{candidate: candidate, key: c.key, certificate: c.certificate}
	if c.key == nil {
		if len(candidate.certificates) == 0 {
			return nil, errors.New("the signature has no certificate")
		}
		carried, err := parseCertificates(candidate.certificates, maxChain)
		if err != nil {
			return nil, fmt.Errorf("malformed certificate: %w", err)
		}
		s.key, s.certificate, s.issuers = carried[0].PublicKey, carried[0], carried[1:]
	}

	var verifyOptions []signature.VerifyOption
	if candidate.digest != nil {
		// Ed25519 takes no digest, and would verify the empty message in its place.
		if _, isEd25519 := s.key.(ed25519.PublicKey); isEd25519 || c.hash != crypto.SHA256 {
			return nil, errors.New("invalid signature: a bundle without an envelope needs ECDSA or RSA with sha256")
		}
		verifyOptions = append(verifyOptions, options.WithDigest(candidate.digest))
	}
	message := candidate.message()
	for _, scheme := range c.schemes(s) {
		verifier, err := signature.LoadVerifierWithOpts(s.key, scheme.options...)
		if err != nil {
			return nil, fmt.Errorf("cannot verify with this key and %s: %w", scheme.hash, err)
		}
		for _, raw := range candidate.signatures {
			if verifier.VerifySignature(bytes.NewReader(raw), bytes.NewReader(message), verifyOptions...) == nil {
				s.signature, s.hash = raw, scheme.hash
				return s, nil
			}
		}
	}
	return nil, errors.New("invalid signature")
}

// scheme is a way in which a key may have signed.
type scheme struct {
	hash    crypto.Hash
	options []signature.LoadOption
}

func (c *checker) schemes(s *signed) []scheme {
	if _, isEd25519 := s.key.(ed25519.PublicKey); isEd25519 {
		// Ed25519 has its own hash. Cosign uses the prehashed variant for what it logs.
		return []scheme{{hash: crypto.SHA512}, {crypto.SHA512, []signature.LoadOption{options.WithED25519ph()}}}
	}
	withHash := func(hash crypto.Hash) scheme { return scheme{hash, []signature.LoadOption{options.WithHash(hash)}} }
	schemes := []scheme{withHash(c.hash)}
	// A policy cannot know the type of a key that comes with the signature, and Sigstore's
	// clients pair the larger curves with longer hashes.
	if c.key == nil && c.hash == crypto.SHA256 && s.digest == nil {
		if usual, err := signature.GetDefaultAlgorithmDetails(s.key); err == nil && usual.GetHashType() != c.hash {
			schemes = append(schemes, withHash(usual.GetHashType()))
		}
	}
	return schemes
}

// checkTimestamps returns the times of the RFC 3161 timestamps that verify. If the attestor
// names an authority, a signature that has timestamps must have a good one.
func (c *checker) checkTimestamps(s *signed, trust *trust) ([]time.Time, error) {
	named := c.attestor.TimestampChain != ""
	if !named && !c.checksChain() {
		return nil, nil
	}
	if len(s.timestamps) > maxTimestamps {
		return nil, fmt.Errorf("the signature has %d timestamps, and the limit is %d", len(s.timestamps), maxTimestamps)
	}
	var times []time.Time
	var problem error
	for _, timestamp := range s.timestamps {
		for _, authority := range trust.timestampAuthorities {
			verified, err := authority.Verify(timestamp, s.signature)
			if err != nil && s.envelopeJSON != nil {
				// In an .att tag, cosign has the whole envelope stamped.
				verified, err = authority.Verify(timestamp, s.envelopeJSON)
			}
			if err == nil {
				times = append(times, verified.Time)
				break
			}
			problem = err
		}
	}
	if named && len(times) == 0 && problem != nil {
		return nil, fmt.Errorf("invalid timestamp: %w", problem)
	}
	return times, nil
}
