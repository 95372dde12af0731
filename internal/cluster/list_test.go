package cluster

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/pkg/engine"
)

func TestListIsLimited(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next := map[string]string{"": "2", "2": "3"}[r.URL.Query().Get("continue")]
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"PodList","metadata":{"continue":"`+next+`"},"items":[{"metadata":{"name":"a"}}]}`)
	}))
	defer api.Close()
	for limit, want := range map[int]error{3: nil, 2: engine.ErrRefused} {
		c, err := New(&rest.Config{Host: api.URL}, Options{MaxListObjects: limit})
		if err != nil {
			t.Fatal(err)
		}
		c.discoverer = (&server{resources: resourcesOf(coreV1, pods)}).discoverer()
		if items, err := c.List(t.Context(), engine.Ref{APIVersion: "v1", Kind: "Pod"}, nil); !errors.Is(err, want) || (len(items) == 3) != (want == nil) {
			t.Errorf("with a limit of %d: got %d objects and %v", limit, len(items), err)
		}
	}
}
