package cosign_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"sluice.dev/sluice/internal/registry/cosign"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/signing"
)

// serve runs a handler until the test ends, and returns its address and its count of requests.
func serve(t *testing.T, handler http.Handler) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// loggedLayers are the ways in which a layer can be in a log, by the kind of its entry.
var loggedLayers = map[string]string{"hashedrekord": "", "dsse": scanType, "intoto": scanType}

func layerOf(t *testing.T, signer signing.Signer, image signing.Image, predicateType string) signing.Layer {
	if predicateType == "" {
		return signer.Signature(t, image.Digest, nil)
	}
	return signer.Attestation(t, image.Digest, predicateType, `{}`)
}

func TestAReceiptMustBeSignedAndForThisSignature(t *testing.T) {
	for kind, predicateType := range loggedLayers {
		t.Run(kind, func(t *testing.T) {
			key, image := signing.NewKey(t), newImage(t)
			key.Log = signing.NewLog(t)
			key.Log.EnvelopeKind = kind
			attestor := engine.Attestor{PublicKey: key.PublicKey, LogKey: key.Log.PublicKey}
			layer := layerOf(t, key, image, predicateType)
			receipt := layer.Annotations[signing.ReceiptAnnotation]

			for _, forged := range []string{
				layerOf(t, key, image, predicateType).Annotations[signing.ReceiptAnnotation],
				regexp.MustCompile(`"integratedTime":\d+`).ReplaceAllString(receipt, `"integratedTime":1700000000`),
				regexp.MustCompile(`"SignedEntryTimestamp":"[^"]*"`).ReplaceAllString(receipt, `"SignedEntryTimestamp":""`),
			} {
				key.Store(t, image, annotated(layer, signing.ReceiptAnnotation, forged))
				_, err := verify(t, image, attestor, predicateType)
				expect(t, err, "invalid transparency log entry")
			}
			key.Store(t, image, layer)
			_, err := verify(t, image, attestor, predicateType)
			expect(t, err, "")
		})
	}
}

func TestTheLogIsSearchedForASignatureWithoutAReceipt(t *testing.T) {
	verifier := cosign.New(cosign.Options{HTTP: &http.Client{}})
	for kind, predicateType := range loggedLayers {
		sigstore := signing.NewSigstore(t)
		sigstore.Log.EnvelopeKind = kind
		address, _ := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			if bytes.Contains(body, []byte("payload")) {
				t.Errorf("the log was sent a statement: %s", body)
			}
			request.Body = io.NopCloser(bytes.NewReader(body))
			sigstore.Log.ServeHTTP(w, request)
		}))
		key := signing.NewKey(t)
		for name, test := range map[string]struct {
			signer   signing.Signer
			attestor engine.Attestor
		}{
			"key":     {key, engine.Attestor{PublicKey: key.PublicKey}},
			"keyless": {sigstore.CA.Issue(t, signing.Identity{Subject: subject}), engine.Attestor{Keyless: true}},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				image, signer := newImage(t), test.signer
				query := engine.SignatureQuery{Attestor: test.attestor, PredicateType: predicateType}
				query.Attestor.TrustedRoot, query.Attestor.LogURL = sigstore.TrustedRoot, address

				signer.Store(t, image, layerOf(t, signer, image, predicateType))
				_, err := ask(t, verifier, image, query)
				expect(t, err, "not in the transparency log")

				signer.Log = sigstore.Log
				signer.Store(t, image, annotated(layerOf(t, signer, image, predicateType), signing.ReceiptAnnotation, ""))
				_, err = ask(t, verifier, image, query)
				expect(t, err, "")
			})
		}
	}
}

func TestOnlyALogThatDoesNotAnswerIsAnOutage(t *testing.T) {
	verifier := cosign.New(cosign.Options{HTTP: &http.Client{}})
	key, image := signing.NewKey(t), newImage(t)
	key.Sign(t, image, nil)
	search := func(key signing.Signer, address string) error {
		attestor := engine.Attestor{PublicKey: key.PublicKey, LogKey: key.PublicKey, LogURL: address}
		_, err := ask(t, verifier, image, engine.SignatureQuery{Attestor: attestor})
		return err
	}

	down, requests := serve(t, answering(http.StatusServiceUnavailable, ""))
	expect(t, search(signing.NewKey(t), down), "invalid signature")
	if requests.Load() != 0 {
		t.Error("a stranger's signature was looked up in the log")
	}
	if err := search(key, down); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("got %v, want an outage", err)
	}

	for reason, handler := range map[string]http.Handler{
		"403 Forbidden":         answering(http.StatusForbidden, "private"),
		"not a list of entries": answering(http.StatusOK, "private"),
		"larger than the limit": answering(http.StatusOK, strings.Repeat("private", 1<<20)),
	} {
		address, _ := serve(t, handler)
		err := search(key, address)
		expect(t, err, reason)
		if strings.Contains(err.Error(), "private") {
			t.Errorf("%v quotes the answer", err)
		}
	}
	expect(t, search(key, "rekor.example.com"), "not an HTTP or HTTPS address")
}

func TestTheTrustedRootIsFetchedOnceAndOnlyIfNeeded(t *testing.T) {
	sigstore := signing.NewSigstore(t)
	repository := signing.NewTUF(t, sigstore.TrustedRoot)
	mirror, requests := serve(t, repository)
	verifier := cosign.New(cosign.Options{HTTP: &http.Client{}, TUFMirror: mirror, TUFRoot: repository.Root})
	image := newImage(t)
	try := func(attestor engine.Attestor) error {
		_, err := ask(t, verifier, image, engine.SignatureQuery{Attestor: attestor})
		return err
	}

	expect(t, try(engine.Attestor{Keyless: true}), "no signatures found")
	signer := sigstore.Keyless(t, subject, issuer)
	signer.Sign(t, image, nil)
	expect(t, try(byKey(signer)), "")
	expect(t, try(engine.Attestor{PublicKey: signing.NewKey(t).PublicKey}), "invalid signature")
	expect(t, try(engine.Attestor{Keyless: true, Roots: sigstore.CA.Root, LogKey: sigstore.Log.PublicKey, IgnoreSCT: true}), "")
	expect(t, try(engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot, TUFMirror: mirror}), "")
	if requests.Load() != 0 {
		t.Fatal("the trusted root was fetched without need")
	}

	expect(t, try(engine.Attestor{Keyless: true}), "")
	first := requests.Load()
	expect(t, try(engine.Attestor{PublicKey: signer.PublicKey}), "")
	if requests.Load() != first {
		t.Error("the trusted root was fetched twice")
	}

	other := signing.NewTUF(t, signing.NewSigstore(t).TrustedRoot)
	otherMirror, _ := serve(t, other)
	expect(t, try(engine.Attestor{Keyless: true, TUFMirror: otherMirror, TUFRoot: other.Root}), "does not lead to a trusted root")
	expect(t, try(engine.Attestor{Keyless: true, TUFRoot: other.Root}), "failed to load the trusted root")
	down, _ := serve(t, answering(http.StatusServiceUnavailable, ""))
	if err := try(engine.Attestor{Keyless: true, TUFMirror: down}); !errors.Is(err, engine.ErrUnreachable) {
		t.Errorf("got %v, want an outage", err)
	}
}
