package catchup

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// acceptAll is a Dispatcher that has room for everything.
type acceptAll struct{}

func (acceptAll) Store(context.Context, []updaterequest.Recovered) error { return nil }

// serveRequests returns a client of an API server that lists what stored points to, and has no inventory.
func serveRequests(t *testing.T, stored *atomic.Pointer[sluicev1.UpdateRequestList]) *records.Client {
	routes := http.NewServeMux()
	routes.HandleFunc("/apis/sluice.dev/v1/namespaces/sluice/updaterequests", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(stored.Load()); err != nil {
			t.Error(err)
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	client, err := records.NewClient(&rest.Config{Host: server.URL}, "sluice")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestWorkThatWaitsInAReplicaIsNotCaughtUp(t *testing.T) {
	policy := policyWith("p", "a").Program
	object, err := triggerCluster{}.Get(t.Context(), engine.Ref{})
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(nil, engine.Options{})
	created := engine.UnseenWrite{Operation: admissionv1.Create, Resource: schema.GroupVersionResource{Version: "v1", Resource: "services"}, Object: object}
	work, err := e.TriggeredUnseen(t.Context(), engine.NewSet(policy), created, func(*engine.Rule) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	work.Fired = policy.Rules
	request := sluicev1.UpdateRequest{Spec: sluicev1.UpdateRequestSpec{
		Policy:   records.Policy(policy),
		Triggers: []sluicev1.Trigger{{ObjectReference: sluicev1.ObjectReference{UID: object.GetUID()}, Operation: admissionv1.Create, Rules: []string{"a"}}},
	}}

	for name, test := range map[string]struct {
		waiting []sluicev1.UpdateRequest
		want    int
	}{
		"no replica saw the write": {want: 1},
		"a replica holds its work": {waiting: []sluicev1.UpdateRequest{request}},
	} {
		t.Run(name, func(t *testing.T) {
			var stored atomic.Pointer[sluicev1.UpdateRequestList]
			stored.Store(&sluicev1.UpdateRequestList{})
			s := &scan{
				Scanner:    &Scanner{Records: serveRequests(t, &stored), Dispatcher: acceptAll{}},
				Search:     Search{AwaitStored: func(context.Context) { stored.Store(&sluicev1.UpdateRequestList{Items: test.waiting}) }},
				candidates: []candidate{{writes: []firedWrite{{write{operation: admissionv1.Create}, work}}}},
			}
			if err := s.flush(t.Context()); err != nil || s.outcome.Stored != test.want {
				t.Errorf("stored %d triggers with %v, want %d", s.outcome.Stored, err, test.want)
			}
		})
	}
}
