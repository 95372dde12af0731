package notary_test

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/notaryproject/notation-core-go/signature"
	"github.com/notaryproject/notation-core-go/signature/cose"
	"github.com/notaryproject/notation-core-go/signature/jws"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/internal/registry/notary"
	"sluice.dev/sluice/pkg/engine/model"
	"sluice.dev/sluice/test/fakeregistry"
)

const sbomType = "application/vnd.example.sbom"

var (
	ca       = newCA()
	builder  = ca.issue()
	stranger = newCA().issue()
	trusted  = model.Attestor{Certificate: ca.pem()}
)

func (r *repository) verify(transport http.RoundTripper, attestor model.Attestor, artifactType string) ([]model.Signature, error) {
	query := model.SignatureQuery{Repository: r.name.Name(), Digest: r.image.Digest.String(), Attestor: attestor, PredicateType: artifactType}
	return notary.New(&http.Client{Transport: transport}).Signatures(r.t.Context(), r.Open(r.t, "app"), query)
}

// refusing is a transport that sends nothing.
type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, fmt.Errorf("this host is %w", fetch.ErrNotAllowed)
}

// expect fails unless err has the text that is wanted, and is an outage only if that text says so.
func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("the error is %v, want %q", err, want)
	}
	if got := errors.Is(err, model.ErrUnreachable); got != strings.Contains(want, "answered 503") {
		t.Errorf("%v: counts as an outage: %t", err, got)
	}
}

func TestSignatures(t *testing.T) {
	const untrusted = "does not contain any trusted certificate"
	tests := map[string]struct {
		prepare func(r *repository)
		want    string
	}{
		"JWS": {func(r *repository) { r.sign(builder, r.image) }, ""},
		"COSE": {func(r *repository) {
			r.attach(r.image, signatureType, cose.MediaTypeEnvelope, builder.envelope(cose.MediaTypeEnvelope, r.image))
		}, ""},
		"beside a stranger's signature and rubbish": {func(r *repository) {
			r.sign(stranger, r.image)
			r.attach(r.image, signatureType, jws.MediaTypeEnvelope, []byte("{"))
			r.sign(builder, r.image)
		}, ""},
		"not signed":    {func(*repository) {}, "no signatures found"},
		"by a stranger": {func(r *repository) { r.sign(stranger, r.image) }, untrusted},
		"by a stranger who appends the trusted root": {func(r *repository) {
			envelope := string(stranger.envelope(jws.MediaTypeEnvelope, r.image))
			envelope = strings.Replace(envelope, encoded(stranger.chain[1]), encoded(ca.chain[0]), 1)
			r.attach(r.image, signatureType, jws.MediaTypeEnvelope, []byte(envelope))
		}, "is not issued by"},
		"the certificate has expired": {func(r *repository) {
			r.sign(ca.issue(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }), r.image)
		}, "it was expired at"},
		"an expired certificate vouches for its own time": {func(r *repository) {
			expired := ca.issue(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })
			r.sign(expired, r.image, func(s *signature.SignRequest) { s.SigningScheme = signature.SigningSchemeX509SigningAuthority })
		}, "no trusted certificates"},
		"the signature has expired": {func(r *repository) {
			r.sign(builder, r.image, func(s *signature.SignRequest) { s.Expiry = time.Now().Add(-time.Hour) })
		}, "digital signature has expired"},
		"the envelope is another image's": {func(r *repository) {
			r.attach(r.image, signatureType, jws.MediaTypeEnvelope, builder.envelope(jws.MediaTypeEnvelope, r.push()))
		}, "content descriptor mismatch"},
		"an unknown kind of envelope": {func(r *repository) { r.attach(r.image, signatureType, "text/plain", []byte("x")) }, "unable to parse"},
		"no layer":                    {func(r *repository) { r.attach(r.image, signatureType, jws.MediaTypeEnvelope) }, "has 0 layers"},
		"a huge envelope": {func(r *repository) {
			r.attach(r.image, signatureType, jws.MediaTypeEnvelope, make([]byte, 257<<10))
		}, "larger than the limit of 256 KiB"},
		"the registry is down": {func(r *repository) { r.SetDown(true) }, "answered 503"},
	}
	for name, test := range tests {
		for _, api := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, referrers API %t", name, api), func(t *testing.T) {
				r := newRepository(t, fakeregistry.Options{Referrers: api})
				test.prepare(r)
				verified, err := r.verify(refusing{}, trusted, "")
				expect(t, err, test.want)
				if (len(verified) == 1) != (err == nil) {
					t.Errorf("there are %d signatures, and the error is %v", len(verified), err)
				}
			})
		}
	}
}

func encoded(certificate *x509.Certificate) string {
	return base64.StdEncoding.EncodeToString(certificate.Raw)
}

func TestTrustStore(t *testing.T) {
	r := newRepository(t, fakeregistry.Options{})
	r.sign(builder, r.image)
	for name, test := range map[string]struct {
		attestor model.Attestor
		want     string
	}{
		"the signer's own certificate": {model.Attestor{Certificate: builder.pem()}, ""},
		"the root is in the chain":     {model.Attestor{Certificate: strings.TrimSpace(stranger.pem()), CertificateChain: ca.pem()}, ""},
		"empty":                        {model.Attestor{}, "failed to read the trusted certificates"},
		"not PEM":                      {model.Attestor{Certificate: "root"}, "failed to read the trusted certificates"},
		"a timestamp is asked for":     {model.Attestor{Certificate: ca.pem(), TimestampChain: ca.pem()}, "no timestamp countersignature"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := r.verify(refusing{}, test.attestor, "")
			expect(t, err, test.want)
		})
	}
}

func TestRevocation(t *testing.T) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	listedAt := func(path string) func(*x509.Certificate) {
		return func(c *x509.Certificate) { c.CRLDistributionPoints = []string{server.URL + path} }
	}
	revoked := ca.issue(listedAt("/list"))
	mux.HandleFunc("/list", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ca.revocationList(revoked)) })
	mux.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	mux.HandleFunc("/stranger", func(http.ResponseWriter, *http.Request) { t.Error("an address in an untrusted certificate was called") })
	direct := server.Client().Transport

	for name, test := range map[string]struct {
		by        signer
		transport http.RoundTripper
		want      string
	}{
		"not revoked":             {ca.issue(listedAt("/list")), direct, ""},
		"revoked":                 {revoked, direct, "is revoked"},
		"the list is down":        {ca.issue(listedAt("/down")), direct, "answered 503"},
		"there is no list":        {ca.issue(listedAt("/missing")), direct, "revocation status is unknown"},
		"the host is not allowed": {ca.issue(listedAt("/list")), refusing{}, "this host is not allowed"},
		"a stranger's list":       {newCA().issue(listedAt("/stranger")), direct, "trusted certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, fakeregistry.Options{})
			r.sign(test.by, r.image)
			_, err := r.verify(test.transport, trusted, "")
			expect(t, err, test.want)
		})
	}
}

func TestArtifacts(t *testing.T) {
	attach := func(r *repository, content string) v1.Descriptor {
		return r.attach(r.image, sbomType, "application/json", []byte(content))
	}
	tests := map[string]struct {
		prepare    func(r *repository)
		statements []string
		want       string
	}{
		"all that the attestor signed, and no others": {prepare: func(r *repository) {
			r.sign(builder, attach(r, `{"n":1}`))
			r.sign(stranger, attach(r, `{"n":2}`))
			attach(r, `{"n":3}`)
			r.sign(builder, attach(r, `{"n":4}`))
			r.sign(builder, r.attach(r.image, "application/vnd.example.other", "application/json", []byte(`{"n":5}`)))
		}, statements: []string{`{"n":1}`, `{"n":4}`}},
		"listed without its type": {prepare: func(r *repository) {
			artifact := attach(r, `{}`)
			r.sign(builder, artifact)
			artifact.ArtifactType = "application/vnd.oci.empty.v1+json"
			r.list(artifact)
		}, statements: []string{`{}`}},
		"only the image is signed": {prepare: func(r *repository) {
			r.sign(builder, r.image)
			attach(r, `{}`)
		}, want: "no signatures found"},
		"another image's artifact is listed": {prepare: func(r *repository) {
			artifact := r.attach(r.push(), sbomType, "application/json", []byte(`{}`))
			r.sign(builder, artifact)
			r.list(artifact)
		}, want: "is about another manifest"},
		"an artifact of another type is listed as this one": {prepare: func(r *repository) {
			artifact := r.attach(r.image, "application/vnd.example.other", "application/json", []byte(`{}`))
			r.sign(builder, artifact)
			artifact.ArtifactType = sbomType
			r.list(artifact)
		}, want: "no artifact of type " + sbomType},
		"one signed artifact is not JSON": {prepare: func(r *repository) {
			r.sign(builder, attach(r, `{}`))
			r.sign(builder, attach(r, `<sbom/>`))
		}, want: "is not JSON"},
		"too many signatures": {prepare: func(r *repository) {
			artifact := attach(r, `{}`)
			for range 3 {
				r.sign(stranger, artifact)
			}
			r.list(slices.Repeat([]v1.Descriptor{artifact}, 34)...)
		}, want: "more signatures than the limit of 100"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, fakeregistry.Options{})
			test.prepare(r)
			verified, err := r.verify(refusing{}, trusted, sbomType)
			expect(t, err, test.want)
			var statements []string
			for _, artifact := range verified {
				statements = append(statements, string(artifact.Statement))
			}
			slices.Sort(statements)
			if !slices.Equal(statements, test.statements) {
				t.Errorf("the artifacts are %q, want %q", statements, test.statements)
			}
		})
	}
}

func TestASignatureSaysWhenItExpires(t *testing.T) {
	soon := time.Now().Add(10 * time.Minute).Truncate(time.Second)
	for name, sign := range map[string]func(*repository){
		"its certificate": func(r *repository) { r.sign(ca.issue(func(c *x509.Certificate) { c.NotAfter = soon }), r.image) },
		"its own end":     func(r *repository) { r.sign(builder, r.image, func(s *signature.SignRequest) { s.Expiry = soon }) },
	} {
		r := newRepository(t, fakeregistry.Options{})
		sign(r)
		verified, err := r.verify(refusing{}, trusted, "")
		expect(t, err, "")
		if !verified[0].Expires.Equal(soon) {
			t.Errorf("%s: got %v, want %v", name, verified[0].Expires, soon)
		}
	}
}
