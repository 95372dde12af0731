package notary

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/notaryproject/notation-core-go/revocation/purpose"
	"github.com/notaryproject/notation-core-go/signature"
	_ "github.com/notaryproject/notation-core-go/signature/cose" // registers the envelope
	_ "github.com/notaryproject/notation-core-go/signature/jws"  // registers the envelope
	"github.com/notaryproject/notation-go"
	"github.com/notaryproject/notation-go/verifier"
	"github.com/notaryproject/notation-go/verifier/trustpolicy"
	"github.com/notaryproject/notation-go/verifier/truststore"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"sluice.dev/sluice/pkg/engine/model"
)

// trust verifies envelopes for one attestor, one at a time.
type trust struct {
	verifier   notation.Verifier
	revocation *revocationTransport
}

// store holds the trusted certificates of each type.
type store map[truststore.Type][]*x509.Certificate

func (s store) GetCertificates(_ context.Context, storeType truststore.Type, _ string) ([]*x509.Certificate, error) {
	return s[storeType], nil
}

func (s store) add(storeType truststore.Type, text string) error {
	certificates, err := cryptoutils.UnmarshalCertificatesFromPEM([]byte(strings.TrimSpace(text)))
	if err != nil {
		return err
	}
	if len(certificates) == 0 {
		return errors.New("there are none")
	}
	s[storeType] = certificates
	return nil
}

func newTrust(attestor model.Attestor, client *http.Client) (*trust, error) {
	trusted := store{}
	if err := trusted.add(truststore.TypeCA, attestor.Certificate+"\n"+attestor.CertificateChain); err != nil {
		return nil, fmt.Errorf("failed to read the trusted certificates: %w", err)
	}
	if attestor.TimestampChain != "" {
		if err := trusted.add(truststore.TypeTSA, attestor.TimestampChain); err != nil {
			return nil, fmt.Errorf("failed to read the certificates of the timestamp authority: %w", err)
		}
	}
	policy := trustpolicy.TrustPolicy{
		Name:                  "attestor",
		RegistryScopes:        []string{"*"},
		SignatureVerification: trustpolicy.SignatureVerification{VerificationLevel: trustpolicy.LevelStrict.Name},
		TrustedIdentities:     []string{"*"},
	}
	for storeType := range trusted {
		policy.TrustStores = append(policy.TrustStores, string(storeType)+":attestor")
	}

	revocation := &revocationTransport{client: client}
	var options verifier.VerifierOptions
	var err error
	if options.RevocationCodeSigningValidator, err = revocation.validator(purpose.CodeSigning); err != nil {
		return nil, err
	}
	if options.RevocationTimestampingValidator, err = revocation.validator(purpose.Timestamping); err != nil {
		return nil, err
	}
	document := &trustpolicy.Document{Version: "1.0", TrustPolicies: []trustpolicy.TrustPolicy{policy}}
	// Without a plugin manager, a signature that names a plugin is refused, and no program is run.
	strict, err := verifier.NewWithOptions(document, trusted, nil, options)
	if err != nil {
		return nil, err
	}
	return &trust{verifier: strict, revocation: revocation}, nil
}

// verify returns no error if an envelope holds a good signature of the target.
func (t *trust) verify(ctx context.Context, target v1.Descriptor, mediaType string, envelope []byte) (model.Signature, error) {
	descriptor := ocispec.Descriptor{MediaType: string(target.MediaType), Digest: digest.Digest(target.Digest.String()), Size: target.Size}
	options := notation.VerifierVerifyOptions{
		// The reference only selects a trust policy, and the one there is covers every repository.
		ArtifactReference:  "any/repository@" + target.Digest.String(),
		SignatureMediaType: mediaType,
	}
	outcome, err := t.verifier.Verify(ctx, descriptor, envelope, options)
	unanswered := t.revocation.takeFailure()
	switch {
	case err == nil:
		return model.Signature{Expires: nextExpiry(&outcome.EnvelopeContent.SignerInfo)}, nil
	case unanswered != nil && strings.HasSuffix(err.Error(), statusUnknown):
		return model.Signature{}, fmt.Errorf("%.500s: %w", err.Error(), unanswered)
	}
	// The library's errors quote the envelope, at any length.
	return model.Signature{}, fmt.Errorf("%.500s", err.Error())
}

// nextExpiry returns when a good signature or one of its certificates next expires, or zero.
// A certificate that has expired already is covered by a timestamp.
func nextExpiry(signer *signature.SignerInfo) time.Time {
	next := signer.SignedAttributes.Expiry
	for _, certificate := range signer.CertificateChain {
		if end := certificate.NotAfter; end.After(time.Now()) && (next.IsZero() || end.Before(next)) {
			next = end
		}
	}
	return next
}
