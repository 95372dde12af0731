package cosign_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/testing/data"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/signing"
)

// TestRealBundles verifies bundles that Sigstore's own services issued, and that sigstore-go
// embeds. They are judged at their logged time, so they do not expire.
func TestRealBundles(t *testing.T) {
	text := func(value json.Marshaler) string {
		content, err := value.MarshalJSON()
		expect(t, err, "")
		return string(content)
	}
	public := text(data.TrustedRoot(t, "public-good.json"))
	scaffolding := text(data.TrustedRoot(t, "scaffolding.json"))
	key, err := cryptoutils.MarshalPublicKeyToPEM(data.PublicKey(t, "public-key-validity.pem"))
	expect(t, err, "")
	const (
		provenance       = "sigstore.js@2.0.0-provenance.sigstore.json"
		provenanceType   = "https://slsa.dev/provenance/v1"
		provenanceDigest = "sha512:46d4e2f74c4877316640000a6fdf8a8b59f1e0847667973e9859f774dd31b8f1e0937813b777fb66a2ac67d50540fe34640966eee9fc2ccca387082b4c85cd3c"
		otherNameDigest  = "sha256:bc103b4a84971ef6459b294a2b98568a2bfb72cded09d4acd1e16366a401f95b"
		keyDigest        = "sha256:6ae8a75555209fd6c44157c0aed8016e763ff435a19cf186f76863140143ff72"
	)

	tests := map[string]struct {
		bundle, digest, predicateType string
		attestor                      engine.Attestor
		subjects                      []string
		issuer, reason                string
	}{
		"a GitHub workflow": {
			bundle: provenance, digest: provenanceDigest, predicateType: provenanceType,
			attestor: engine.Attestor{Keyless: true, TrustedRoot: public},
			subjects: []string{"https://github.com/sigstore/sigstore-js/.github/workflows/release.yml@refs/heads/main"},
			issuer:   "https://token.actions.githubusercontent.com",
		},
		"a GitHub workflow under another root": {
			bundle: provenance, digest: provenanceDigest, predicateType: provenanceType,
			attestor: engine.Attestor{Keyless: true, TrustedRoot: scaffolding},
			reason:   "does not lead to a trusted root",
		},
		"a GitHub workflow without its log": {
			bundle: provenance, digest: provenanceDigest, predicateType: provenanceType,
			attestor: engine.Attestor{Keyless: true, TrustedRoot: public, IgnoreLog: true},
			reason:   "the certificate was valid from 2023",
		},
		"a user name": {
			bundle: "othername.sigstore.json", digest: otherNameDigest,
			attestor: engine.Attestor{Keyless: true, TrustedRoot: scaffolding},
			subjects: []string{"foo!oidc.local"},
			issuer:   "http://oidc.local:8080",
		},
		"a user name, for other content": {
			bundle: "othername.sigstore.json", digest: keyDigest,
			attestor: engine.Attestor{Keyless: true, TrustedRoot: scaffolding},
			reason:   "another image",
		},
		"a key": {
			bundle: "public-key-validity.sigstore.json", digest: keyDigest,
			attestor: engine.Attestor{PublicKey: string(key), IgnoreLog: true},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			image, bundle := newImage(t), data.Bundle(t, test.bundle)
			image.Digest = test.digest
			image.Refer(t, signing.BundleType, signing.Layer{MediaType: bundle.GetMediaType(), Content: []byte(text(bundle))})

			verified, err := verify(t, image, test.attestor, test.predicateType)
			expect(t, err, test.reason)
			for _, signature := range verified {
				if got := signature.Signer; !slices.Equal(got.Subjects, test.subjects) || got.Issuer != test.issuer {
					t.Errorf("got the signer %+v", got)
				}
			}
		})
	}
}
