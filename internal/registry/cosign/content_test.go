package cosign_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/test/signing"
)

func annotated(layer signing.Layer, key, value string) signing.Layer {
	layer.Annotations = maps.Clone(layer.Annotations)
	layer.Annotations[key] = value
	return layer
}

func holding(layer signing.Layer, content string) signing.Layer {
	layer.Content = []byte(content)
	return layer
}

func TestBadContentFailsWithAReasonAndHidesNothing(t *testing.T) {
	sigstore := signing.NewSigstore(t)
	attestor := engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot}
	tagger := sigstore.Keyless(t, subject, issuer)
	bundler := with(tagger, func(s *signing.Signer) { s.Format = engine.SigstoreBundles })
	registry := fakeregistry.Start(t, fakeregistry.Options{Referrers: true})
	digest := registry.Push(t, "app:v1")
	signature := tagger.Signature(t, digest, nil)
	attestation := tagger.Attestation(t, digest, scanType, `{}`)
	bundle := bundler.Signature(t, digest, nil)
	envelope := func(payload string, signatures int) string {
		return fmt.Sprintf(`{"payloadType":"application/vnd.in-toto+json","payload":%q,"signatures":[{}%s]}`,
			base64.StdEncoding.EncodeToString([]byte(payload)), strings.Repeat(",{}", signatures-1))
	}

	tests := map[string]struct {
		layer  signing.Layer
		reason string
	}{
		"a payload that is not JSON":     {holding(signature, "\x1f\x8b"), "malformed payload"},
		"a payload of null":              {holding(signature, "null"), "another image"},
		"a payload that was changed":     {holding(signature, string(signature.Content)+" "), "invalid signature"},
		"a payload that is too large":    {holding(signature, strings.Repeat(" ", 10<<20+1)), "limit of 10 MiB"},
		"a signature that is not base64": {annotated(signature, signing.SignatureAnnotation, "!"), "malformed signature"},
		"an empty signature":             {annotated(signature, signing.SignatureAnnotation, ""), "invalid signature"},
		"a certificate that is not PEM":  {annotated(annotated(signature, signing.CertificateAnnotation, "x"), signing.ChainAnnotation, ""), "malformed certificate"},
		"a long chain":                   {annotated(signature, signing.ChainAnnotation, strings.Repeat(tagger.Chain, 6)), "more than 12 certificates"},
		"a receipt that is not JSON":     {annotated(signature, signing.ReceiptAnnotation, "{"), "malformed receipt"},
		"an empty receipt":               {annotated(signature, signing.ReceiptAnnotation, "{}"), "malformed receipt"},
		"a timestamp that is not JSON":   {annotated(signature, signing.TimestampAnnotation, "{"), "malformed timestamp"},
		"an envelope that is not JSON":   {holding(attestation, "["), "malformed envelope"},
		"an envelope of null":            {holding(attestation, "null"), "not an in-toto statement"},
		"a statement that is not JSON":   {holding(attestation, envelope("[", 1)), "malformed statement"},
		"a statement with a null subject": {
			holding(attestation, envelope(`{"predicateType":"`+scanType+`","subject":[null]}`, 1)), "another image",
		},
		"many signatures in an envelope": {holding(attestation, envelope("{}", 11)), "the limit is 10"},
		"a payload of 2 MiB":             {holding(signature, strings.Repeat(" ", 2<<20)), "payload is larger than the limit of 1 MiB"},
		"a receipt of 1 MiB":             {annotated(signature, signing.ReceiptAnnotation, strings.Repeat(" ", 1<<20+1)), "receipt is larger"},
		"many values in an envelope":     {holding(attestation, envelope("{}", 60_000)), "limit of 50000 values"},
		"many values in a bundle":        {holding(bundle, strings.Repeat(",", 60_000)), "limit of 50000 values"},
		"a large entry in a bundle": {
			holding(bundle, `{"verificationMaterial":{"tlogEntries":[{"canonicalizedBody":"`+strings.Repeat("A", 2<<20)+`"}]}}`), "material is larger",
		},
		"an empty bundle": {holding(bundle, "{}"), "malformed bundle"},
		"half a bundle":   {holding(bundle, string(bundle.Content[:len(bundle.Content)/2])), "malformed bundle"},
	}
	repositories := 0
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			repositories++
			image := signing.Image{Registry: registry, Repository: fmt.Sprintf("app%d", repositories), Digest: digest}
			signer, good, predicateType := tagger, signature, ""
			switch test.layer.MediaType {
			case signing.EnvelopeType:
				good, predicateType = attestation, scanType
			case signing.BundleType:
				signer, good = bundler, bundle
			}
			signer.Store(t, image, test.layer)
			_, err := verify(t, image, attestor, predicateType)
			expect(t, err, test.reason)

			signer.Store(t, image, good)
			verified, err := verify(t, image, attestor, predicateType)
			if len(verified) != 1 {
				t.Errorf("beside a good one: got %d signatures and %v", len(verified), err)
			}
		})
	}
}

// TestDamagedContentIsNeverAnOutage replaces one value of a good bundle at a time, wherever it is.
func TestDamagedContentIsNeverAnOutage(t *testing.T) {
	sigstore := signing.NewSigstore(t)
	signer := sigstore.Keyless(t, subject, issuer)
	signer.Format, signer.TimestampAuthority = engine.SigstoreBundles, sigstore.TimestampAuthority
	image := newImage(t)
	good := signer.Attestation(t, image.Digest, scanType, `{"critical":1}`)
	attestor := engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot}
	random := rand.New(rand.NewPCG(1, 2))

	var damage func(value any) any
	damage = func(value any) any {
		object, isObject := value.(map[string]any)
		list, isList := value.([]any)
		text, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(text)
		switch {
		case isObject && random.IntN(8) > 0:
			key := slices.Sorted(maps.Keys(object))[random.IntN(len(object))]
			object[key] = damage(object[key])
			return object
		case isList && random.IntN(8) > 0:
			return []any{damage(list[0])}
		case len(decoded) > 0 && random.IntN(4) > 0:
			decoded[random.IntN(len(decoded))] ^= 1 << random.IntN(8)
			return decoded
		}
		return []any{nil, "", -1, []any{}, map[string]any{}}[random.IntN(5)]
	}

	for i := range 200 {
		var document any
		expect(t, json.Unmarshal(good.Content, &document), "")
		content, err := json.Marshal(damage(document))
		expect(t, err, "")
		image.Repository = fmt.Sprintf("app%d", i)
		signer.Store(t, image, holding(good, string(content)))

		verified, err := verify(t, image, attestor, scanType)
		if errors.Is(err, engine.ErrUnreachable) {
			t.Fatalf("%v counts as an outage, for %s", err, content)
		}
		// Damage to what is not needed, such as the timestamp, leaves the statement as it was signed.
		if err == nil && !bytes.Contains(verified[0].Statement, []byte(`"predicate":{"critical":1}`)) {
			t.Fatalf("verified %s", verified[0].Statement)
		}
	}
}

// rawManifest is a manifest that is pushed as it is.
type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error) { return m, nil }

// repeat stores a layer once, and lists it many times under a tag.
func repeat(t *testing.T, image signing.Image, suffix string, layer signing.Layer, count int) {
	image.Append(t, suffix, layer)
	tag, err := name.NewTag(strings.Replace(image.Reference(), "@sha256:", ":sha256-", 1) + suffix)
	expect(t, err, "")
	stored, err := remote.Image(tag, image.Registry.Remote()...)
	expect(t, err, "")
	manifest, err := stored.Manifest()
	expect(t, err, "")
	manifest.Layers = slices.Repeat(manifest.Layers, count)
	text, err := json.Marshal(manifest)
	expect(t, err, "")
	expect(t, remote.Put(tag, rawManifest(text), image.Registry.Remote()...), "")
}

func TestTooManyLayersFailOnlyTheirFormat(t *testing.T) {
	key := signing.NewKey(t)
	image := newImage(t)
	repeat(t, image, ".sig", key.Signature(t, image.Digest, nil), 1001)
	_, err := verify(t, image, byKey(key), "")
	expect(t, err, "1001 layers, and the limit is 1000")

	key.Format = engine.SigstoreBundles
	key.Sign(t, image, nil)
	_, err = verify(t, image, byKey(key), "")
	expect(t, err, "")
}

func TestContentThatIsSlowToCheckFails(t *testing.T) {
	t.Parallel()
	key := signing.NewKey(t)
	image := newImage(t)
	large := signing.NewKey(t).Attestation(t, image.Digest, scanType, `"`+strings.Repeat("x", 2<<20)+`"`)
	repeat(t, image, ".att", large, 1000)
	_, err := verify(t, image, byKey(key), scanType)
	expect(t, err, "too many signatures that do not verify")
}

// A failing scan must not be passed over because it is larger than a clean one.
func TestAnAttestationThatCannotBeReadFailsOnlyItsType(t *testing.T) {
	key, image := signing.NewKey(t), newImage(t)
	key.Attest(t, image, scanType, `{"critical":0}`)
	key.Attest(t, image, "https://example.com/provenance", `{}`)
	image.Append(t, ".att", holding(key.Attestation(t, image.Digest, scanType, `{}`), strings.Repeat(" ", 10<<20+1)))

	_, err := verify(t, image, byKey(key), scanType)
	expect(t, err, "could not be checked")
	_, err = verify(t, image, byKey(key), "https://example.com/provenance")
	expect(t, err, "")
}

func TestARegistryThatAnswersInPart(t *testing.T) {
	registry := fakeregistry.Start(t, fakeregistry.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(request.URL.Path, "/referrers/") {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, request)
		})
	}})
	key, image := signing.NewKey(t), signing.Push(t, registry, "app:v1")
	if _, err := verify(t, image, byKey(key), ""); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("without a signature: got %v, want an outage", err)
	}

	key.Sign(t, image, nil)
	_, err := verify(t, image, byKey(key), "")
	expect(t, err, "")

	key.Attest(t, image, scanType, `{}`)
	if _, err := verify(t, image, byKey(key), scanType); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("with some of the attestations: got %v, want an outage", err)
	}
}
