package admission

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
)

func TestBadRequests(t *testing.T) {
	good := review(ownedPod, "")
	for name, test := range map[string]struct {
		target, body string
		change       func(*http.Request)
		status       int
		text         string
	}{
		"empty":         {status: 400, text: "invalid AdmissionReview: the body is empty"},
		"cut JSON":      {body: good[:50], status: 400, text: "invalid AdmissionReview: "},
		"cut transfer":  {body: "{}", change: func(r *http.Request) { r.ContentLength = 9 }, status: 400, text: "the body ended after 2 of 9 bytes: unexpected EOF"},
		"not an object": {body: "[]", status: 400, text: "invalid AdmissionReview: the body must be an AdmissionReview, not a JSON array"},
		"mistyped":      {body: review(ownedPod, `"dryRun":"yes",`), status: 400, text: "invalid AdmissionReview: request.dryRun must be of type bool"},
		"wrong version": {body: strings.Replace(good, "io/v1", "io/v1beta1", 1), status: 400, text: "invalid AdmissionReview: apiVersion must be admission.k8s.io/v1, not "},
		"oversized":     {body: good + strings.Repeat(" ", 1000), status: 413, text: "the body is larger than the limit of 1000 bytes"},
		"oversized, of undeclared length": {
			body: good + strings.Repeat(" ", 1000), change: func(r *http.Request) { r.ContentLength = -1 },
			status: 413, text: "the body is larger than the limit of 1000 bytes",
		},
		"wrong content type": {
			body: good, change: func(r *http.Request) { r.Header.Set("Content-Type", "text/yaml") },
			status: 415, text: `Content-Type must be application/json, not "text/yaml"`,
		},
		"wrong method":  {change: func(r *http.Request) { r.Method = "GET" }, status: 405, text: "the method must be POST, not GET"},
		"wrong path":    {target: "ure", body: good, status: 404, text: `no webhook is served at "/validate/failure"`},
		"wrong timeout": {target: "?timeout=soon", body: good, status: 400, text: `timeout must be a positive duration such as 10s, not "soon"`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newFixture(t, enforce).handler(Options{MaxBodyBytes: 1000, MaxConcurrent: 1})
			r := newPost("/validate/fail"+test.target, test.body)
			if test.change != nil {
				test.change(r)
			}
			if w := send(h, r); w.Code != test.status || !strings.HasPrefix(refusal(t, w), test.text) {
				t.Errorf("got %d %q, want %d %q", w.Code, w.Body, test.status, test.text)
			}
			r = newPost("/validate/fail", good+strings.Repeat(" ", 1000-len(good)))
			r.Header.Set("Content-Type", "application/json; charset=utf-8")
			if !decode(t, send(h, r)).Allowed {
				t.Error("the next review, exactly at the size limit, was denied")
			}
		})
	}
}

func TestNoVerdictLeavesItToFailurePolicy(t *testing.T) {
	for name, test := range map[string]struct {
		prepare          func(*fixture)
		status           int
		text, retryAfter string
	}{
		"a failed lookup": {
			func(f *fixture) {
				f.exempts = func(context.Context) (bool, error) { return false, errors.New("no roles") }
			}, 500, "no roles", "",
		},
		"a panic": {
			func(f *fixture) { f.exempts = func(context.Context) (bool, error) { panic("oops") } }, 500, "internal error: oops", "",
		},
		"an unknown route": {func(f *fixture) { f.routeErr = errors.New("not loaded") }, 503, "not loaded", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, enforce)
			test.prepare(f)
			var lines []string
			log := funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})
			w := send(f.handler(Options{}), newPost("/validate/fail", review(strayPod, "")).WithContext(logr.NewContext(t.Context(), log)))
			if w.Code != test.status || refusal(t, w) != test.text || w.Header().Get("Retry-After") != test.retryAfter {
				t.Errorf("got %d %q %v", w.Code, w.Body, w.Header())
			}
			if len(lines) == 0 || strings.Count(strings.Join(lines, ""), `"uid"="42"`) != len(lines) {
				t.Errorf("want the uid on each line of the log, got %q", lines)
			}
		})
	}
}

func TestDeadline(t *testing.T) {
	waits := map[string]func(context.Context){
		"Done": func(ctx context.Context) { <-ctx.Done() },
		"Err": func(ctx context.Context) {
			for ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond)
			}
		},
	}
	for query, want := range map[string]time.Duration{
		"":                    9500 * time.Millisecond,
		"?timeout=3s":         2500 * time.Millisecond,
		"?a=b&timeout=3s":     2500 * time.Millisecond,
		"?timeout=3s&other=1": 2500 * time.Millisecond,
		"?timeout=200ms":      100 * time.Millisecond,
		"?timeout=1h":         29500 * time.Millisecond,
	} {
		for name, wait := range waits {
			synctest.Test(t, func(t *testing.T) { // on a fake clock
				f := newFixture(t)
				f.exempts = func(ctx context.Context) (bool, error) { wait(ctx); return false, ctx.Err() }
				start := time.Now()
				w := send(f.handler(Options{}), newPost("/validate/fail"+query, review(ownedPod, "")))
				if got := time.Since(start); got < want || got > want+50*time.Millisecond || refusal(t, w) != "context deadline exceeded" {
					t.Errorf("%q, waiting on %s: got %q after %v, want %v", query, name, w.Body, got, want)
				}
			})
		}
	}
}

func TestOverloadIsShed(t *testing.T) {
	body := review(ownedPod, "")
	for text, options := range map[string]Options{
		"overloaded: the limit of 1 reviews in progress is reached":            {MaxConcurrent: 1},
		"overloaded: the limit of 500 bytes of reviews in progress is reached": {MaxBodyBytes: 500, MaxConcurrentBytes: 500},
	} {
		f := newFixture(t)
		h := f.handler(options)
		f.exempts = func(context.Context) (bool, error) { // while the first review is in progress
			f.exempts = nil
			if w := send(h, newPost("/validate/fail", body)); w.Code != 429 || refusal(t, w) != text || w.Header().Get("Retry-After") != "1" {
				t.Errorf("got %d %q, want 429 %q", w.Code, w.Body, text)
			}
			return false, nil
		}
		decode(t, send(h, newPost("/validate/fail", body)))
		decode(t, send(h, newPost("/validate/fail", body)))
	}
}

type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) Write(b []byte) (int, error) { return len(b), nil }
func (discard) WriteHeader(int)             {}

// BenchmarkHandler shows what the handler adds to the engine's own work.
func BenchmarkHandler(b *testing.B) {
	f := newFixture(b, enforce)
	body := review(ownedPod, "")
	b.Run("engine", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			request, _ := f.engine.DecodeReview(body)
			_, _ = f.engine.Validate(b.Context(), f.set, request)
			_, _, _ = f.engine.Triggered(b.Context(), f.set, request)
			request.Release()
		}
	})
	b.Run("handler", func(b *testing.B) {
		h := NewHandler(Backend{Engine: f.engine, Policies: f, Filter: f, Dispatcher: f}, Options{})
		r, reader, w := newPost("/validate/fail?timeout=10s", body), strings.NewReader(body), discard{}
		r.Body = io.NopCloser(reader)
		b.ReportAllocs()
		for b.Loop() {
			reader.Reset(body)
			h.ServeHTTP(w, r)
		}
	})
}
