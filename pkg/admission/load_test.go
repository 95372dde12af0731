package admission

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestLoadCountsWhatABodyParsesTo(t *testing.T) {
	padded := func(pad string) string { return review(ownedPod, `"pad":`+pad+`,`) }
	for body, want := range map[string]int{
		padded(`"` + strings.Repeat("00", 1000) + `"`):  http.StatusOK,
		padded(`[` + strings.Repeat("0,", 1000) + `0]`): http.StatusTooManyRequests,
	} {
		f := newFixture(t)
		h := f.handler(Options{MaxBodyBytes: 3000, MaxConcurrentBytes: 20_000})
		f.exempts = func(context.Context) (bool, error) { // while a review of over a quarter of the limit is in progress
			f.exempts = nil
			if w := send(h, newPost("/validate/fail", body)); w.Code != want {
				t.Errorf("%.90s: got %d %q, want %d", body, w.Code, w.Body, want)
			}
			return false, nil
		}
		decode(t, send(h, newPost("/validate/fail", padded(`[`+strings.Repeat("0,", 150)+`0]`))))
		f.exempts = func(context.Context) (bool, error) { // beside a small review, it fits
			f.exempts = nil
			decode(t, send(h, newPost("/validate/fail", body)))
			return false, nil
		}
		decode(t, send(h, newPost("/validate/fail", padded("0"))))
	}
}

func TestSlowBody(t *testing.T) {
	r := newPost("/validate/fail", "{}")
	r.Body = io.NopCloser(io.MultiReader(strings.NewReader("{"), iotest.ErrReader(os.ErrDeadlineExceeded)))
	const want = "the body is too slow: 1 bytes arrived within the read timeout"
	if w := send(newFixture(t).handler(Options{}), r); w.Code != http.StatusRequestTimeout || refusal(t, w) != want {
		t.Errorf("got %d %q", w.Code, w.Body)
	}
}

func TestMaxTimeCutsTheAPIServersTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.exempts = func(ctx context.Context) (bool, error) { <-ctx.Done(); return false, context.Cause(ctx) }
		start := time.Now()
		w := send(f.handler(Options{MaxTime: time.Second}), newPost("/validate/fail?timeout=10s", review(ownedPod, "")))
		const want = "context deadline exceeded: the review's time limit of 1s ran out"
		if took := time.Since(start); took != time.Second || refusal(t, w) != want {
			t.Errorf("got %q after %v", w.Body, took)
		}
	})
}
