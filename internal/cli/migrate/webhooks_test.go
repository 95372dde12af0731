package migrate

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
)

// slowKyverno is an API server that needs a time to answer the probe. It does not wait,
// but fails at once if the caller would give up sooner.
type slowKyverno struct {
	needs   time.Duration
	deleted bool
}

func (k *slowKyverno) RoundTrip(request *http.Request) (*http.Response, error) {
	body := `{}`
	switch {
	case request.Method == http.MethodPost:
		if deadline, ok := request.Context().Deadline(); ok && time.Until(deadline) < k.needs {
			return nil, context.DeadlineExceeded
		}
		body = `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy"}`
	case request.Method == http.MethodDelete:
		k.deleted = true
	case strings.HasSuffix(request.URL.Path, "/validatingwebhookconfigurations"):
		body = `{"items": [{"metadata": {"name": "` + policyConfiguration + `"}}]}`
	}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.Body.WriteString(body)
	return reply.Result(), nil
}

func TestASlowKyvernoIsWaitedForUnlessItIsStopping(t *testing.T) {
	kyverno := &slowKyverno{needs: 3 * time.Second}
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: kyverno}, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m := &mover{client: client}
	if err := m.kyvernoAnswers(t.Context()); err != nil {
		t.Errorf("the way back would not go on: %v", err)
	}
	if err := m.webhooksRemoved(t.Context()); !kyverno.deleted {
		t.Errorf("the webhooks of a Kyverno that is stopping were left to hold requests up: %v", err)
	}
}
