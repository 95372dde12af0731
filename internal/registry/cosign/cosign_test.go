package cosign_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice.dev/sluice/internal/registry/cosign"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/test/signing"
)

const (
	scanType = "https://example.com/scan/v1"
	subject  = "https://github.com/acme/app/.github/workflows/release.yaml@refs/heads/main"
	issuer   = "https://token.actions.githubusercontent.com"
)

var (
	formats    = map[string]engine.SignatureFormat{"tags": engine.CosignTags, "referrers": engine.CosignReferrers, "bundles": engine.SigstoreBundles}
	allFormats = []engine.SignatureFormat{engine.CosignTags, engine.CosignReferrers, engine.SigstoreBundles}
)

// offline fails the test that asks a log or a TUF repository.
type offline struct{ t testing.TB }

func (o offline) RoundTrip(request *http.Request) (*http.Response, error) {
	o.t.Errorf("unexpected request to %s", request.URL)
	return nil, errors.New("offline")
}

func offlineVerifier(t testing.TB) *cosign.Verifier {
	return cosign.New(cosign.Options{HTTP: &http.Client{Transport: offline{t}}})
}

func newImage(t testing.TB) signing.Image {
	return signing.Push(t, fakeregistry.Start(t, fakeregistry.Options{Referrers: true}), "app:v1")
}

func byKey(key signing.Signer) engine.Attestor {
	return engine.Attestor{PublicKey: key.PublicKey, IgnoreLog: true}
}

// ask puts a query about an image, in all formats unless it names some.
func ask(t testing.TB, verifier *cosign.Verifier, image signing.Image, query engine.SignatureQuery) ([]engine.Signature, error) {
	query.Digest = image.Digest
	if query.Formats == nil {
		query.Formats = allFormats
	}
	return verifier.Signatures(t.Context(), image.Registry.Open(t, image.Repository), query)
}

func verify(t testing.TB, image signing.Image, attestor engine.Attestor, predicateType string) ([]engine.Signature, error) {
	return ask(t, offlineVerifier(t), image, engine.SignatureQuery{Attestor: attestor, PredicateType: predicateType})
}

// expect wants success if the reason is empty, and otherwise a failure of the image that gives the reason.
func expect(t testing.TB, err error, reason string) {
	t.Helper()
	switch {
	case reason == "" && err != nil:
		t.Fatalf("got %v, want success", err)
	case reason == "":
	case err == nil || !strings.Contains(err.Error(), reason):
		t.Fatalf("got %v, want a failure with %q", err, reason)
	case errors.Is(err, engine.ErrUnreachable):
		t.Fatalf("%v counts as an outage", err)
	}
}

func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

// TestEveryFieldOfAnAttestor checks that a field means the same in each format, for signatures and attestations.
func TestEveryFieldOfAnAttestor(t *testing.T) {
	t.Parallel()
	type (
		signer   = signing.Signer
		attestor = engine.Attestor
	)
	ours, theirs := signing.NewSigstore(t), signing.NewSigstore(t)
	key, stranger := signing.NewKey(t), signing.NewKey(t)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	expect(t, err, "")
	p384Key, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	expect(t, err, "")
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	expect(t, err, "")
	byRSA, byEd25519 := signing.FromKey(t, rsaKey), signing.FromKey(t, edKey)
	bySHA384 := with(signing.FromKey(t, p384Key), func(s *signer) { s.Hash = crypto.SHA384 })

	logged := with(key, func(s *signer) { s.Log = ours.Log })
	stamped := with(key, func(s *signer) { s.TimestampAuthority = ours.TimestampAuthority })
	keyless := ours.Keyless(t, subject, issuer)
	withoutSCT := ours.CA.Issue(t, signing.Identity{Subject: subject, NoSCT: true})
	yesterday := time.Now().Add(-24 * time.Hour)
	expired := ours.CA.Issue(t, signing.Identity{Subject: subject, Issued: yesterday, Lifetime: 10 * time.Minute})
	expired.Time = yesterday.Add(time.Minute)

	byRoot := attestor{Keyless: true, TrustedRoot: ours.TrustedRoot}
	byRootWithoutLog := with(byRoot, func(a *attestor) { a.IgnoreLog = true })
	byFields := attestor{Keyless: true, Roots: ours.CA.Chain, LogKey: ours.Log.PublicKey, CertificateLogKey: ours.CA.CertificateLogKey}
	private := func(certificate, chain string) attestor {
		return attestor{Certificate: certificate, CertificateChain: chain, IgnoreLog: true, IgnoreSCT: true}
	}
	stampedBy := func(a attestor, s *signing.Sigstore) attestor {
		a.TimestampChain = s.TimestampAuthority.Chain
		return a
	}

	tests := map[string]struct {
		signer   signer
		attestor attestor
		reason   string
	}{
		"an ECDSA key":                {key, byKey(key), ""},
		"an RSA key":                  {byRSA, byKey(byRSA), ""},
		"an Ed25519 key":              {byEd25519, byKey(byEd25519), ""},
		"a key saved on Windows":      {key, attestor{PublicKey: "\ufeff" + strings.ReplaceAll(key.PublicKey, "\n", "\r\n"), IgnoreLog: true}, ""},
		"another key":                 {stranger, byKey(key), "invalid signature"},
		"another key's certificate":   {keyless, byKey(key), "invalid signature"},
		"two keys":                    {key, attestor{PublicKey: key.PublicKey + stranger.PublicKey}, "more than one key"},
		"a path in place of a key":    {key, attestor{PublicKey: "/etc/cosign.pub"}, "failed to load public key"},
		"nobody":                      {key, attestor{IgnoreLog: true}, "exactly one of"},
		"a key and keyless":           {key, with(byKey(key), func(a *attestor) { a.Keyless = true }), "exactly one of"},
		"the hash that is named":      {bySHA384, with(byKey(bySHA384), func(a *attestor) { a.HashAlgorithm = "sha384" }), ""},
		"another hash than is named":  {key, with(byKey(key), func(a *attestor) { a.HashAlgorithm = "sha512" }), "invalid signature"},
		"an unknown hash":             {key, with(byKey(key), func(a *attestor) { a.HashAlgorithm = "md5" }), "invalid signature algorithm"},
		"a key in the log":            {logged, attestor{PublicKey: key.PublicKey, LogKey: ours.Log.PublicKey}, ""},
		"a key in the root's log":     {logged, attestor{PublicKey: key.PublicKey, TrustedRoot: ours.TrustedRoot}, ""},
		"a key in no log":             {key, attestor{PublicKey: key.PublicKey, LogKey: ours.Log.PublicKey}, "no receipt"},
		"a key in another log":        {logged, attestor{PublicKey: key.PublicKey, LogKey: theirs.Log.PublicKey}, "is not trusted"},
		"a certificate for its key":   {keyless, private(keyless.Certificate, ""), ""},
		"a logged certificate's key":  {keyless, attestor{Certificate: keyless.Certificate, LogKey: ours.Log.PublicKey}, ""},
		"another certificate":         {withoutSCT, private(keyless.Certificate, ours.CA.Chain), "invalid signature"},
		"a certificate and its chain": {withoutSCT, private(withoutSCT.Certificate, ours.CA.Chain), ""},
		"a certificate, other chain":  {withoutSCT, private(withoutSCT.Certificate, theirs.CA.Chain), "does not lead to a trusted root"},
		"a chain alone":               {withoutSCT, private("", ours.CA.Chain), ""},
		"another chain alone":         {withoutSCT, private("", theirs.CA.Chain), "does not lead to a trusted root"},
		"a chain, and a plain key":    {key, private("", ours.CA.Chain), "has no certificate"},
		"a borrowed certificate":      {with(key, func(s *signer) { s.Certificate = keyless.Certificate }), byRootWithoutLog, "invalid signature"},

		"keyless by a trusted root":            {keyless, byRoot, ""},
		"keyless by fields":                    {keyless, byFields, ""},
		"keyless from another Sigstore":        {theirs.Keyless(t, subject, issuer), byRoot, "does not lead to a trusted root"},
		"a malformed trusted root":             {keyless, attestor{Keyless: true, TrustedRoot: "{"}, "failed to load the trusted root"},
		"roots replace the trusted root's":     {keyless, with(byRoot, func(a *attestor) { a.Roots = theirs.CA.Chain }), "does not lead to a trusted root"},
		"a log key replaces the root's":        {keyless, with(byRoot, func(a *attestor) { a.LogKey = theirs.Log.PublicKey }), "is not trusted"},
		"a certificate log key replaces too":   {keyless, with(byRoot, func(a *attestor) { a.CertificateLogKey = theirs.CA.CertificateLogKey }), "no SCT"},
		"no SCT":                               {withoutSCT, byRootWithoutLog, "no SCT"},
		"no SCT, which is waived":              {withoutSCT, with(byRootWithoutLog, func(a *attestor) { a.IgnoreSCT = true }), ""},
		"expired, and logged in time":          {with(expired, func(s *signer) { s.Log = ours.Log }), byRoot, ""},
		"expired, and logged late":             {with(expired, func(s *signer) { s.Log, s.Time = ours.Log, time.Now() }), byRoot, "outside certificate validity"},
		"expired, with a log that is ignored":  {with(expired, func(s *signer) { s.Log = ours.Log }), byRootWithoutLog, "was valid from"},
		"expired, and stamped in time":         {with(expired, func(s *signer) { s.TimestampAuthority = ours.TimestampAuthority }), byRootWithoutLog, ""},
		"expired, and stamped as named":        {with(expired, func(s *signer) { s.TimestampAuthority = theirs.TimestampAuthority }), stampedBy(byRootWithoutLog, theirs), ""},
		"expired, and stamped by a stranger":   {with(expired, func(s *signer) { s.TimestampAuthority = theirs.TimestampAuthority }), byRootWithoutLog, "was valid from"},
		"valid, but stamped before its issue":  {with(keyless, func(s *signer) { s.TimestampAuthority, s.Time = ours.TimestampAuthority, yesterday }), byRootWithoutLog, "was valid from"},
		"a key with a timestamp":               {stamped, stampedBy(byKey(key), ours), ""},
		"a key with a stranger's timestamp":    {stamped, stampedBy(byKey(key), theirs), "invalid timestamp"},
		"a key without a timestamp is allowed": {key, stampedBy(byKey(key), ours), ""},
	}
	for name, test := range tests {
		for formatName, format := range formats {
			t.Run(name+"/"+formatName, func(t *testing.T) {
				image := newImage(t)
				test.signer.Format = format
				test.signer.Sign(t, image, nil)
				_, err := verify(t, image, test.attestor, "")
				expect(t, err, test.reason)

				test.signer.Attest(t, image, scanType, `{}`)
				_, err = verify(t, image, test.attestor, scanType)
				expect(t, err, test.reason)
			})
		}
	}
}

func TestARootAloneTrustsTheIntermediateThatASignatureCarries(t *testing.T) {
	ca := signing.NewCA(t)
	attestor := engine.Attestor{CertificateChain: ca.Root, IgnoreLog: true, CertificateLogKey: ca.CertificateLogKey}
	image, signer := newImage(t), ca.Issue(t, signing.Identity{})

	with(signer, func(s *signing.Signer) { s.Chain = "" }).Sign(t, image, nil)
	signing.NewCA(t).Issue(t, signing.Identity{}).Sign(t, image, nil)
	_, err := verify(t, image, attestor, "")
	expect(t, err, "does not lead to a trusted root")

	signer.Sign(t, image, nil)
	_, err = verify(t, image, attestor, "")
	expect(t, err, "")
}

// The engine relies on this to require the subject, the issuer and the annotations of one signature.
func TestEachSignatureComesWithItsOwnSignerAndAnnotations(t *testing.T) {
	sigstore := signing.NewSigstore(t)
	named := sigstore.CA.Issue(t, signing.Identity{Subject: subject, Issuer: issuer, Extensions: map[int]string{5: "acme/app"}})
	nameless := sigstore.CA.Issue(t, signing.Identity{})
	want := []engine.Signature{
		{Signer: engine.Signer{
			Subjects:   []string{subject},
			Issuer:     issuer,
			Extensions: map[string]string{"1.3.6.1.4.1.57264.1.1": issuer, "1.3.6.1.4.1.57264.1.5": "acme/app"},
		}},
		{Signer: engine.Signer{Subjects: []string{}, Extensions: map[string]string{}}, Annotations: map[string]string{"env": "prod"}},
	}
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			image := signing.Push(t, fakeregistry.Start(t, fakeregistry.Options{}), "app:v1")
			named.Format, nameless.Format = format, format
			layer := named.Signature(t, image.Digest, nil)
			if layer.Annotations != nil {
				layer.Annotations["env"] = "not signed"
			}
			named.Store(t, image, layer)
			nameless.Sign(t, image, map[string]string{"env": "prod"})

			got, err := verify(t, image, engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot, IgnoreLog: true}, "")
			expect(t, err, "")
			if format != engine.CosignTags && len(got) == 2 && got[0].Annotations != nil {
				got[0], got[1] = got[1], got[0]
			}
			for i := range got {
				got[i].Expires = time.Time{}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestWhatWasSignedForAnotherImageDoesNotCount(t *testing.T) {
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			key := with(signing.NewKey(t), func(s *signing.Signer) { s.Format = format })
			image := newImage(t)
			other := image.Registry.Push(t, "app:v2")
			key.Store(t, image, key.Signature(t, other, nil))
			key.Store(t, image, key.Attestation(t, other, scanType, `{}`))
			for _, predicateType := range []string{"", scanType} {
				_, err := verify(t, image, byKey(key), predicateType)
				expect(t, err, "another image")
			}
		})
	}
}

func TestAllOfAnAttestorsStatementsOfTheTypeAreReturned(t *testing.T) {
	key, image := signing.NewKey(t), newImage(t)
	key.Attest(t, image, scanType, `{"scan":"old"}`)
	signing.NewKey(t).Attest(t, image, scanType, `{"scan":"stranger"}`)
	key.Attest(t, image, "https://example.com/other", `{"scan":"other"}`)
	with(key, func(s *signing.Signer) { s.Format = engine.SigstoreBundles }).Attest(t, image, scanType, `{"scan":"new"}`)

	got, err := verify(t, image, byKey(key), scanType)
	expect(t, err, "")
	if len(got) != 2 || !strings.Contains(string(got[0].Statement), `"old"`) || !strings.Contains(string(got[1].Statement), `"new"`) {
		t.Errorf("got %q, want the old scan and the new one", got)
	}
	_, err = verify(t, image, byKey(key), "https://example.com/absent")
	expect(t, err, "not found for predicate type https://example.com/absent")
}

func TestAnAttestationIsASignatureOnlyWhereBundlesAloneAreSearched(t *testing.T) {
	key := with(signing.NewKey(t), func(s *signing.Signer) { s.Format = engine.SigstoreBundles })
	image := newImage(t)
	key.Attest(t, image, scanType, `{}`)

	_, err := verify(t, image, byKey(key), "")
	expect(t, err, "no matching signatures: the image has attestations, but no signature")
	_, err = ask(t, offlineVerifier(t), image, engine.SignatureQuery{Attestor: byKey(key), Formats: []engine.SignatureFormat{engine.SigstoreBundles}})
	expect(t, err, "")
}

func TestOnlyTheFormatsAndThePrefixOfAQueryAreSearched(t *testing.T) {
	key := signing.NewKey(t)
	for name, stored := range formats {
		image := newImage(t)
		key.Format = stored
		key.Sign(t, image, nil)
		for _, searched := range allFormats {
			_, err := ask(t, offlineVerifier(t), image, engine.SignatureQuery{Attestor: byKey(key), Formats: []engine.SignatureFormat{searched}})
			if (err == nil) != (searched == stored) {
				t.Errorf("a signature in %s, searched in format %d: got %v", name, searched, err)
			}
		}
	}

	image := with(newImage(t), func(i *signing.Image) { i.TagPrefix = "team-" })
	key.Format = engine.CosignTags
	key.Sign(t, image, nil)
	_, err := verify(t, image, byKey(key), "")
	expect(t, err, "no signatures found")
	_, err = ask(t, offlineVerifier(t), image, engine.SignatureQuery{Attestor: byKey(key), TagPrefix: "team-"})
	expect(t, err, "")
}

func TestVerifyBlob(t *testing.T) {
	sigstore, key, blob := signing.NewSigstore(t), signing.NewKey(t), []byte("kind: ConfigMap")
	verifier := offlineVerifier(t)

	_, err := verifier.VerifyBlob(t.Context(), byKey(key), blob, key.SignBlob(t, blob))
	expect(t, err, "")
	_, err = verifier.VerifyBlob(t.Context(), byKey(key), []byte("kind: Secret"), key.SignBlob(t, blob))
	expect(t, err, "invalid signature")

	attestor := engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot}
	signature := sigstore.Keyless(t, subject, issuer).SignBlob(t, blob)
	signer, err := verifier.VerifyBlob(t.Context(), attestor, blob, signature)
	expect(t, err, "")
	if signer.Issuer != issuer || !reflect.DeepEqual(signer.Subjects, []string{subject}) {
		t.Errorf("got the signer %+v", signer)
	}
	signature.Receipt = nil
	_, err = verifier.VerifyBlob(t.Context(), attestor, blob, signature)
	expect(t, err, "no receipt")
}

func TestOnlyASignatureWithoutATimeExpires(t *testing.T) {
	sigstore, image := signing.NewSigstore(t), newImage(t)
	signer := sigstore.CA.Issue(t, signing.Identity{Subject: subject, Issued: time.Now(), Lifetime: 10 * time.Minute})
	signer.Log = sigstore.Log
	signer.Sign(t, image, nil)
	for _, ignoreLog := range []bool{false, true} {
		verified, err := verify(t, image, engine.Attestor{Keyless: true, TrustedRoot: sigstore.TrustedRoot, IgnoreLog: ignoreLog}, "")
		expect(t, err, "")
		if expires := verified[0].Expires; expires.IsZero() == ignoreLog || time.Until(expires) > 10*time.Minute {
			t.Errorf("the log is ignored: %t; the signature expires at %v", ignoreLog, expires)
		}
	}
}
