package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

func TestACallIsRepeatedAfterA429(t *testing.T) {
	for name, test := range map[string]struct {
		refusals   int32
		retryAfter string
		want       string
	}{
		"with its body":              {2, "0", "200 body after 3"},
		"but not for ever":           {100, "0", "429  after 11"},
		"nor past its deadline":      {1, "3600", "429  after 1"},
		"nor unless it is told when": {1, "", "429  after 1"},
	} {
		t.Run(name, func(t *testing.T) {
			var attempts atomic.Int32
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if attempts.Add(1) > test.refusals {
					_, _ = w.Write(body)
					return
				}
				w.Header().Set("Retry-After", test.retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
			}))
			defer api.Close()
			client, err := New(&rest.Config{Host: api.URL}, Options{})
			if err != nil {
				t.Fatal(err)
			}
			reply, err := client.Call(t.Context(), engine.Call{Method: http.MethodPost, Path: "/api/v1/pods", Body: []byte("body")})
			if got := fmt.Sprintf("%d %s after %d", reply.StatusCode, reply.Body, attempts.Load()); got != test.want || err != nil {
				t.Errorf("got %q and %v, want %q", got, err, test.want)
			}
		})
	}
}
