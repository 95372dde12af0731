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
	"fmt"
	"net/http"
	"runtime/debug"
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

// Dispatcher stores background work. An error refuses the request. It alone may
// keep the request after it returns: that of all other calls is reused.
type Dispatcher interface {
	Dispatch(ctx context.Context, request *engine.Request, work []engine.Work) (warnings []string, err error)
}

// Observer is told of each verdict that policies gave, dry runs included. The
// requester waits for it, so it must not block, and the response is read-only.
type Observer interface {
	Observe(ctx context.Context, request *engine.Request, response engine.Response)
}

// Hints is told of requests to change an object that Sluice keeps synchronized
// and may not watch. It must not block.
type Hints interface {
	Hint(request *engine.Request)
}

// Backend is what the handler relies on. All but Observers, Hints and Meter are
// required. Each part is called from many goroutines.
type Backend struct {
	Engine     Engine
	Policies   Policies
	Filter     Filter
	Dispatcher Dispatcher
	Observers  []Observer
	Hints      Hints
	Meter      Meter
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
	// empty for nowhere. One submitted elsewhere draws a warning.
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

// NewHandler serves /{validate,mutate}/{fail,ignore}[/GROUP] for resources,
// /policyvalidate for policies and exceptions, /repair for hints, and /mark/TEXT for
// renaming a configuration. It logs to the logger in each request's context.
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
	router.Post("/repair", h.serve(WebhookRepair, h.hint))
	router.Post("/mark/{text}", h.serve(WebhookMutate, mark))
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		reject(r.Context(), w, failf(http.StatusNotFound, "no webhook is served at %.256q", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", http.MethodPost)
		reject(r.Context(), w, failf(http.StatusMethodNotAllowed, "the method must be POST, not %.16s", r.Method))
	})
	return router
}

func (h *handler) serve(webhook Webhook, judge judge) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := &reviewContext{parent: r.Context(), start: time.Now()}
		defer ctx.release()
		answer := Answer{Webhook: webhook, Status: http.StatusOK}
		release, err := h.answer(ctx, w, r, judge, &answer)
		if err != nil {
			answer.Status = statusOf(err)
			if busy := answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusServiceUnavailable; busy && !h.options.Shadow {
				// The API server then asks again, for as long as its timeout allows.
				w.Header().Set("Retry-After", "1")
			}
			reject(ctx, w, err)
		}
		if h.Meter != nil {
			answer.Duration = time.Since(ctx.start)
			h.Meter.Answered(answer)
		}
		if release {
			answer.Request.Release()
		}
	}
}

// answer writes a verdict and notes it in answer, or else returns why there is none.
// It reports whether nothing refers to the request any more.
func (h *handler) answer(ctx *reviewContext, w http.ResponseWriter, r *http.Request, judge judge, answer *Answer) (release bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
			logr.FromContextOrDiscard(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	timeout, err := requestTimeout(r)
	if err != nil {
		return false, err
	}
	ctx.deadline = ctx.start.Add(min(timeout-min(h.options.TimeoutMargin, timeout/2), h.options.MaxTime))

	size, err := bodySize(r, h.options.MaxBodyBytes)
	if err != nil {
		return false, err
	}
	share, err := h.load.enter()
	if err != nil {
		return false, err
	}
	defer share.release()
	if err := share.resize(size); err != nil {
		return false, err
	}
	body, err := readBody(r, h.options.MaxBodyBytes)
	if err != nil {
		return false, err
	}
	if err := share.resize(int64(len(body) + h.Engine.DecodedSize(body))); err != nil {
		return false, err
	}
	request, err := h.Engine.DecodeReview(body)
	if err != nil {
		return false, failf(http.StatusBadRequest, "invalid AdmissionReview: %v", err)
	}
	ctx.uid, answer.Request = request.Attributes().UID, request

	verdict, err := judge(ctx, r.URL.Path, request)
	if h.options.Shadow {
		withhold(ctx, w, answer, &verdict, err)
		return err == nil && !verdict.dispatched, nil
	}
	if err != nil {
		return false, err
	}
	answer.Denied = verdict.denial != ""
	// Asking ctx would build its logger, which most reviews never need.
	if logr.FromContextOrDiscard(ctx.parent).V(1).Enabled() {
		logr.FromContextOrDiscard(ctx).V(1).Info("Judged a review", "path", r.URL.Path,
			"operation", request.Attributes().Operation, "object", request.Ref().String(), "allowed", verdict.denial == "")
	}
	verdict.write(w, ctx.uid)
	return !verdict.dispatched, nil
}
