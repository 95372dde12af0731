package registry

import (
	"errors"
	"testing"

	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/test/signing"
)

func queryFor(image signing.Image, key signing.Signer) engine.SignatureQuery {
	return engine.SignatureQuery{
		Repository: image.Registry.Host + "/" + image.Repository,
		Digest:     image.Digest,
		Formats:    []engine.SignatureFormat{engine.CosignTags, engine.Notary},
		Attestor:   engine.Attestor{PublicKey: key.PublicKey, IgnoreLog: true},
	}
}

func TestSignaturesAreCached(t *testing.T) {
	server, client := fakeregistry.Start(t, fakeregistry.Options{}), newClient(t)
	image, key := signing.Push(t, server, "app:v1"), signing.NewKey(t)
	query := queryFor(image, key)
	fresh, cachedOnly := query, query
	fresh.Fresh, cachedOnly.CachedOnly = true, true
	expect := func(step string, query engine.SignatureQuery, signatures int, asksRegistry bool) {
		t.Helper()
		before := server.Requests()
		got, err := client.Signatures(t.Context(), query)
		asked := server.Requests() > before
		if len(got.Verified) != signatures || (err == nil) != (signatures > 0) || asked != asksRegistry || got.Cached != (err == nil && !asked) {
			t.Errorf("%s: got %+v, %v, and asked the registry: %t", step, got, err, asked)
		}
	}

	expect("an unsigned image", query, 0, true)
	key.Sign(t, image, nil)
	expect("a cold cache", cachedOnly, 0, false)
	expect("a failure is not kept", query, 1, true)
	key.Sign(t, image, map[string]string{"second": "yes"})
	expect("a warm cache", query, 1, false)
	expect("a fresh answer", fresh, 2, true)
	expect("that answer replaces the old one", cachedOnly, 2, false)

	expect("another key", queryFor(image, signing.NewKey(t)), 0, true)
	expect("another digest", queryFor(signing.Push(t, server, "app:v1"), key), 0, true)
	attestations := query
	attestations.PredicateType = "https://scanner.example/v1"
	expect("another question", attestations, 0, true)

	server.SetDown(true)
	if _, err := client.Signatures(t.Context(), fresh); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("a registry that is down gave %v, want an outage", err)
	}
	expect("an outage leaves the cache alone", query, 2, false)
}

func TestVerifyBlob(t *testing.T) {
	client, key := newClient(t), signing.NewKey(t)
	attestor, signature := engine.Attestor{PublicKey: key.PublicKey, IgnoreLog: true}, key.SignBlob(t, []byte("signed"))
	for blob, good := range map[string]bool{"signed": true, "changed": false} {
		if _, err := client.VerifyBlob(t.Context(), attestor, []byte(blob), signature); (err == nil) != good {
			t.Errorf("%s: got %v", blob, err)
		}
	}
}
