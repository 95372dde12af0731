// Package fakeregistry runs an image registry in memory, on loopback and over plain HTTP.
package fakeregistry

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"sluice.dev/sluice/internal/registry/fetch"
)

// Options say what kind of registry to run.
type Options struct {
	// Referrers gives it the referrers API. Without that, clients keep an index under a tag.
	Referrers bool
	// Username and Password, if set, are needed for every request.
	Username, Password string
	// Wrap, if set, stands in front of the registry, to change its answers.
	Wrap func(registry http.Handler) http.Handler
}

// Registry is a running registry.
type Registry struct {
	// Host is its address, such as 127.0.0.1:40123.
	Host string

	opts     Options
	store    http.Handler
	requests atomic.Int64
	down     atomic.Bool
	resumed  atomic.Pointer[chan struct{}] // closed when a hang ends
	stopped  chan struct{}
}

// Start runs a registry until the test ends.
func Start(t testing.TB, opts Options) *Registry {
	t.Helper()
	r := &Registry{
		opts:    opts,
		store:   registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithReferrersSupport(opts.Referrers)),
		stopped: make(chan struct{}),
	}
	handler := r.store
	if opts.Wrap != nil {
		handler = opts.Wrap(handler)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.admit(w, request) {
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(func() {
		close(r.stopped)
		server.Close()
	})
	r.Host = server.Listener.Addr().String()
	return r
}

// admit counts a request, and reports whether the registry is to answer it.
func (r *Registry) admit(w http.ResponseWriter, request *http.Request) bool {
	r.requests.Add(1)
	if resumed := r.resumed.Load(); resumed != nil {
		select {
		case <-*resumed:
		case <-request.Context().Done():
		case <-r.stopped:
		}
	}
	if r.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return false
	}
	username, password, _ := request.BasicAuth()
	if r.opts.Password != "" && (username != r.opts.Username || password != r.opts.Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="fake"`)
		w.WriteHeader(http.StatusUnauthorized)
		return false
	}
	return true
}

// Requests returns how many requests have come over the network.
func (r *Registry) Requests() int { return int(r.requests.Load()) }

// SetDown makes the registry answer everything with 503, or work again.
func (r *Registry) SetDown(down bool) { r.down.Store(down) }

// Hang makes every request wait until resume is called.
func (r *Registry) Hang() (resume func()) {
	resumed := make(chan struct{})
	r.resumed.Store(&resumed)
	return func() { close(resumed) }
}

// Remote returns the options with which go-containerregistry's package remote reaches
// the content directly. Such calls need no password, are not counted, and never hang.
func (r *Registry) Remote() []remote.Option {
	return []remote.Option{remote.WithTransport(direct{r.store})}
}

type direct struct{ store http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	served := request.Clone(request.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close()
	recorder := httptest.NewRecorder()
	d.store.ServeHTTP(recorder, served)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// Push stores a new random image under a name such as "app:v1", and returns its
// digest. If the tag exists, it moves.
func (r *Registry) Push(t testing.TB, repositoryAndTag string) (digest string) {
	t.Helper()
	image, err := random.Image(64, 1)
	check(t, err)
	tag, err := name.NewTag(r.Host + "/" + repositoryAndTag)
	check(t, err)
	check(t, remote.Write(tag, image, r.Remote()...))
	hash, err := image.Digest()
	check(t, err)
	return hash.String()
}

// Tag points a name such as "app:v1" at a digest that the repository has.
func (r *Registry) Tag(t testing.TB, repositoryAndTag, digest string) {
	t.Helper()
	tag, err := name.NewTag(r.Host + "/" + repositoryAndTag)
	check(t, err)
	manifest, err := remote.Get(tag.Digest(digest), r.Remote()...)
	check(t, err)
	check(t, remote.Tag(tag, manifest, r.Remote()...))
}

// Open returns a repository such as "app", read over the network with the registry's password.
func (r *Registry) Open(t testing.TB, repository string) *fetch.Repository {
	t.Helper()
	login := func(context.Context, name.Repository) (*authn.AuthConfig, error) {
		return &authn.AuthConfig{Username: r.opts.Username, Password: r.opts.Password}, nil
	}
	opened, err := fetch.Open(r.Host+"/"+repository, fetch.Options{Logins: []fetch.Login{login}})
	check(t, err)
	return opened
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
