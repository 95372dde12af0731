// Package admission answers the API server's AdmissionReviews over HTTP. It is
// the handler of sluice-webhook, and serves any [Backend]. TLS, registering the
// webhooks and loading the policies are the caller's.
//
// A verdict is an HTTP 200. A review that could not be judged gets an HTTP
// error instead, so that the webhook's failurePolicy decides what becomes of it.
package admission

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// Engine is the part of [engine.Engine] that judges requests.
type Engine interface {
	DecodedSize(body string) int
	DecodeReview(body string) (*engine.Request, error)
	Validate(ctx context.Context, set *engine.Set, request *engine.Request) (engine.Response, error)
	Mutate(ctx context.Context, set *engine.Set, request *engine.Request) (engine.Response, error)
	Triggered(ctx context.Context, set *engine.Set, request *engine.Request) ([]engine.Work, []engine.Result, error)
	CheckSubmission(ctx context.Context, policy, oldPolicy *unstructured.Unstructured) (warnings []string, err error)
	CheckAuthor(ctx context.Context, author authenticationv1.UserInfo, policy, oldPolicy *unstructured.Unstructured) error
	CheckExceptionAuthor(ctx context.Context, author authenticationv1.UserInfo, exception, oldException *unstructured.Unstructured) error
	CompileException(exception *unstructured.Unstructured) (*engine.Exception, error)
}

// Policies knows the policies in force.
type Policies interface {
	// Route returns the policies of the webhook at path: an empty set if they are
	// all gone, and an error if it cannot tell.
	Route(ctx context.Context, path string) (*engine.Set, error)
}

// Filter exempts requests from all policies.
type Filter interface {
	Exempts(ctx context.Context, request *engine.Request) (bool, error)
}

// Dispatcher stores background work. An error refuses the request. Only a
// Dispatcher may keep the request after it returns. Any other part must not, because
// the request's memory is reused.
type Dispatcher interface {
	Dispatch(ctx context.Context, request *engine.Request, work []engine.Work) (warnings []string, err error)
}

// Observer is told of each verdict that policies gave, dry runs included. The
// requester waits for it, so it must not block. The response is read-only, and its
// slice of results must not be kept, because that memory is reused.
type Observer interface {
	Observe(ctx context.Context, request *engine.Request, response engine.Response)
}

// Hints is told of requests to change an object that Sluice keeps synchronized
// and may not watch. It must not block.
type Hints interface {
	Hint(request *engine.Request)
}

// Backend is what the handler relies on. All but Observers, Hints, TTL, Meter and
// Arbiter are required. Each part is called from many goroutines.
type Backend struct {
	Engine     Engine
	Policies   Policies
	Filter     Filter
	Dispatcher Dispatcher
	Observers  []Observer
	Hints      Hints
	TTL        TTL
	Meter      Meter
	Arbiter    Arbiter
}

// The defaults of Options.
const (
	// DefaultMaxBodyBytes holds a new and an old object of 2 MiB each, which is
	// more than etcd stores by default, even if JSON writes each byte as six, as it
	// does "<". Another 1 MiB is for the rest of the review.
	DefaultMaxBodyBytes = 25 << 20
	// DefaultMaxConcurrent is above the 600 requests that an API server runs at once.
	DefaultMaxConcurrent = 1000
	// DefaultMaxConcurrentBytes lets DefaultMaxConcurrent reviews hold 48 KiB each,
	// which is about twice an ordinary Pod's text and parsed form.
	DefaultMaxConcurrentBytes = 48 << 20
	// DefaultMaxTime is the longest that an API server waits.
	DefaultMaxTime = maxTimeout
	// DefaultTimeoutMargin leaves time for the answer to travel.
	DefaultTimeoutMargin = 500 * time.Millisecond
)

// Options configure the handler. A zero field takes its default.
type Options struct {
	// MaxBodyBytes bounds one review.
	MaxBodyBytes int64
	// MaxConcurrent bounds the reviews in progress. Others get a 429 at once.
	MaxConcurrent int64
	// MaxConcurrentBytes bounds their bodies and what those parse to, in the same
	// way. It is at least MaxBodyBytes.
	MaxConcurrentBytes int64
	// MaxTime bounds the evaluation of one review, however long the API server waits.
	MaxTime time.Duration
	// TimeoutMargin is how long before the API server's timeout evaluation
	// stops, but never more than half of that timeout.
	TimeoutMargin time.Duration
	// ExceptionNamespace is where exceptions are honoured: "*" for everywhere, and
	// empty for nowhere. One submitted elsewhere gets a warning.
	ExceptionNamespace string
	// Shadow allows every request as it is, and asks for no retry. The backend is
	// still told what would have happened.
	Shadow bool
}

type handler struct {
	Backend
	options Options
	load    load
}

// judge gives the verdict on a request that was sent to path.
type judge func(ctx context.Context, path string, request *engine.Request) (verdict, error)

// NewHandler serves /{validate,mutate}/{fail,ignore}, and the paths below them, for resources,
// /policyvalidate for policies and exceptions, /repair for hints, /ttl for the TTL label,
// and /mark/TEXT for renaming a configuration. It logs to the logger in each request's context.
func NewHandler(backend Backend, options Options) http.Handler {
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, DefaultMaxBodyBytes)
	options.MaxConcurrent = cmp.Or(options.MaxConcurrent, DefaultMaxConcurrent)
	options.MaxConcurrentBytes = max(cmp.Or(options.MaxConcurrentBytes, DefaultMaxConcurrentBytes), options.MaxBodyBytes)
	options.MaxTime = cmp.Or(options.MaxTime, DefaultMaxTime)
	options.TimeoutMargin = cmp.Or(options.TimeoutMargin, DefaultTimeoutMargin)
	h := &handler{Backend: backend, options: options}
	h.load.maxReviews, h.load.maxBytes = options.MaxConcurrent, options.MaxConcurrentBytes

	router := chi.NewRouter()
	for _, suffix := range []string{"/fail", "/fail/*", "/ignore", "/ignore/*"} {
		router.Post("/validate"+suffix, h.serve(WebhookValidate, h.validate))
		router.Post("/mutate"+suffix, h.serve(WebhookMutate, h.mutate))
	}
	router.Post("/policyvalidate", h.serve(WebhookPolicy, h.reviewPolicy))
	router.Post("/ttl", h.serve(WebhookTTL, h.reviewTTL))
	router.Post("/repair", h.serve(WebhookRepair, h.hint))
	router.Post("/mark/{text}", h.serve(WebhookMutate, mark))
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		reject(logr.FromContextOrDiscard(r.Context()), w, httpErrorf(http.StatusNotFound, "no webhook is served at %.256q", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", http.MethodPost)
		reject(logr.FromContextOrDiscard(r.Context()), w, httpErrorf(http.StatusMethodNotAllowed, "the method must be POST, not %.16s", r.Method))
	})
	return router
}
