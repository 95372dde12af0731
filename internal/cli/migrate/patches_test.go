package migrate

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
)

// shrinkingQueue is an API server on which one of Kyverno's requests is done after each list.
type shrinkingQueue struct{ types []string }

func (q *shrinkingQueue) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.Body.WriteString(`{"apiVersion": "kyverno.io/v2", "kind": "UpdateRequestList", "items": [
		{"spec": {"requestType": "` + q.types[0] + `"}, "status": {"state": "Pending"}}]}`)
	q.types = q.types[1:]
	return reply.Result(), nil
}

func TestTheBackgroundControllerFinishesOnlyItsPatches(t *testing.T) {
	queue := &shrinkingQueue{types: []string{"mutate", "cel-mutate", "generate", "generate"}}
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: queue}, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m := &mover{client: client, Options: Options{Timeout: time.Minute, Progress: io.Discard}}
	err = m.awaitPatches(t.Context(), []handover.Controller{{Role: handover.Background, Namespace: "kyverno", Replicas: 1}})
	if err != nil || len(queue.types) != 1 {
		t.Errorf("got %v with %v left, want to go on at the first request that is no patch", err, queue.types)
	}
}
