package cosign

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"sluice.dev/sluice/pkg/engine"
)

// fulcioExtensions is the arc under which Fulcio numbers its extensions. The values of the
// first six are bare text, and those of later ones are ASN.1.
var fulcioExtensions = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1}

const lastBareExtension = 6

// checkIssuance verifies what does not depend on the time of signing: that a trusted
// authority issued the certificate, and that a certificate log saw it.
func (c *checker) checkIssuance(s *signed, trust *trust) error {
	// A certificate may be dated before its issuer, or outlive it, so several times are tried.
	var chains [][]*x509.Certificate
	var err error
	for _, at := range []time.Time{time.Now(), s.certificate.NotAfter, s.certificate.NotBefore} {
		if chains, err = chainsAt(at, s, trust); err == nil {
			break
		}
	}
	if err != nil || c.attestor.IgnoreSCT {
		return err
	}
	if err := verify.VerifySignedCertificateTimestamp(chains, 1, trust); err != nil {
		return fmt.Errorf("the certificate has no SCT from a trusted certificate log: %w", err)
	}
	return nil
}

// chainsAt returns the chains from a signer's certificate to a trusted root that were valid at a time.
func chainsAt(at time.Time, s *signed, trust *trust) ([][]*x509.Certificate, error) {
	leaf := *s.certificate
	if at.Before(leaf.NotBefore) || at.After(leaf.NotAfter) {
		return nil, fmt.Errorf("the certificate was valid from %s to %s, and not at %s",
			leaf.NotBefore.UTC().Format(time.RFC3339), leaf.NotAfter.UTC().Format(time.RFC3339), at.UTC().Format(time.RFC3339))
	}
	// Go does not handle an alternative name of the kind that Fulcio gives to a user name. signerOf does.
	leaf.UnhandledCriticalExtensions = slices.DeleteFunc(slices.Clone(leaf.UnhandledCriticalExtensions), cryptoutils.SANOID.Equal)

	problem := errors.New("the trusted root has no certificate authority")
	for _, authority := range trust.authorities {
		if fulcio, ok := authority.(*root.FulcioCertificateAuthority); ok {
			extended := *fulcio
			extended.Intermediates = slices.Concat(fulcio.Intermediates, s.issuers)
			authority = &extended
		}
		chains, err := authority.Verify(&leaf, at)
		if err == nil {
			return chains, nil
		}
		problem = err
	}
	return nil, fmt.Errorf("the certificate does not lead to a trusted root: %w", problem)
}

// signerOf returns what a certificate says of its holder.
func signerOf(leaf *x509.Certificate) (engine.Signer, error) {
	parsed, err := certificate.ParseExtensions(leaf.Extensions)
	if err != nil {
		return engine.Signer{}, fmt.Errorf("malformed certificate: %w", err)
	}
	signer := engine.Signer{
		Subjects:   cryptoutils.GetSubjectAlternateNames(leaf),
		Issuer:     parsed.Issuer,
		Extensions: map[string]string{},
	}
	for _, extension := range leaf.Extensions {
		arc, number := extension.Id[:len(extension.Id)-1], extension.Id[len(extension.Id)-1]
		if arc.Equal(fulcioExtensions) && number >= 1 && number <= lastBareExtension {
			signer.Extensions[extension.Id.String()] = string(extension.Value)
		}
	}
	return signer, nil
}
