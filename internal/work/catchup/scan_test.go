package catchup

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// acceptAll is a Dispatcher that has room for everything, after its delay.
type acceptAll struct{ delay time.Duration }

func (a acceptAll) Store(context.Context, []updaterequest.Recovered) error {
	time.Sleep(a.delay)
	return nil
}

// inProcess serves requests without a network, so that it works with a fake clock.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// serveRequests returns a client of an API server that lists what stored points to, and has no inventory.
func serveRequests(t *testing.T, stored *atomic.Pointer[sluicev1.UpdateRequestList]) *records.Client {
	routes := http.NewServeMux()
	routes.HandleFunc("/apis/sluice.dev/v1/namespaces/sluice/updaterequests", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(stored.Load()); err != nil {
			t.Error(err)
		}
	})
	client, err := records.NewClient(&rest.Config{Transport: inProcess{routes}}, "sluice")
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

func TestAScanAddsUpItsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored atomic.Pointer[sluicev1.UpdateRequestList]
		stored.Store(&sluicev1.UpdateRequestList{})
		s := &scan{
			Scanner: &Scanner{Records: serveRequests(t, &stored), Dispatcher: acceptAll{delay: time.Minute}},
			Search:  Search{AwaitStored: func(context.Context) { time.Sleep(time.Second) }},
		}
		for range 2 {
			s.candidates = []candidate{{}}
			if err := s.flush(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if want := 2 * (time.Minute + time.Second); s.outcome.Waited != want {
			t.Errorf("waited %s, want %s", s.outcome.Waited, want)
		}
	})
}
