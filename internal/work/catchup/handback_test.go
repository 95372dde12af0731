package catchup

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// queues holds one UpdateRequest of Sluice's, and Kyverno's for the rule "a" and the creation of some namespaces.
type queues struct {
	own      sluicev1.UpdateRequest
	kyvernos []string
}

func (q *queues) transfer(t *testing.T) *Transfer {
	const own, kyvernos = "/apis/sluice.dev/v1/namespaces/sluice/updaterequests", "/apis/kyverno.io/v2/namespaces/kyverno/updaterequests"
	routes := http.NewServeMux()
	serve := func(pattern string, reply func(*http.Request) any) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if err := json.NewEncoder(w).Encode(reply(r)); err != nil {
				t.Error(err)
			}
		})
	}
	serve("GET "+own, func(*http.Request) any { return sluicev1.UpdateRequestList{Items: []sluicev1.UpdateRequest{q.own}} })
	serve("PUT "+own+"/ur", func(r *http.Request) any {
		if err := json.NewDecoder(r.Body).Decode(&q.own); err != nil {
			t.Error(err)
		}
		return q.own
	})
	serve("GET "+kyvernos, func(*http.Request) any {
		var items []string
		for _, name := range q.kyvernos {
			items = append(items, fmt.Sprintf(`{"metadata": {"namespace": "kyverno", "name": %[1]q}, "spec": {"requestType": "generate", "policy": "p",
				"ruleContext": [{"rule": "a"}], "context": {"admissionRequestInfo": {"admissionRequest": {"uid": "1", "operation": "CREATE", "name": %[1]q,
				"kind": {"version": "v1", "kind": "Namespace"}, "resource": {"version": "v1", "resource": "namespaces"},
				"object": {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %[1]q, "uid": %[1]q}}}}}}}`, name))
		}
		return json.RawMessage(`{"apiVersion": "kyverno.io/v2", "kind": "UpdateRequestList", "items": [` + strings.Join(items, ",") + `]}`)
	})
	serve("DELETE "+kyvernos+"/{name}", func(r *http.Request) any {
		q.kyvernos = slices.DeleteFunc(q.kyvernos, func(name string) bool { return name == r.PathValue("name") })
		return struct{}{}
	})
	config := &rest.Config{Host: "http://127.0.0.1", Transport: inProcess{routes}}
	client, err := cluster.New(config, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stored, err := records.NewClient(config, "sluice")
	if err != nil {
		t.Fatal(err)
	}
	scanner := &Scanner{Engine: engine.New(nil, engine.Options{}), Cluster: client, Records: stored}
	return &Transfer{Scanner: scanner, Policies: newWorld(policyWith("p", "a", "b")), Username: "sluice"}
}

func (q *queues) add(name string, state sluicev1.State, rules ...string) {
	q.own.Name, q.own.Spec.Policy.UID = "ur", "p"
	q.own.Spec.Triggers = append(q.own.Spec.Triggers, sluicev1.Trigger{
		ObjectReference: sluicev1.ObjectReference{UID: types.UID(name)}, Operation: admissionv1.Create, Rules: rules,
	})
	if state != "" {
		q.own.Status.Triggers = append(q.own.Status.Triggers, sluicev1.TriggerStatus{State: state})
	}
}

// settle takes the steps twice, as a leader does after one that was lost halfway.
func (q *queues) settle(t *testing.T) {
	transfer, namespaces := q.transfer(t), []string{"kyverno"}
	for range 2 {
		if err := transfer.Release(t.Context(), namespaces); err != nil {
			t.Fatal(err)
		}
		if err := transfer.HandBack(t.Context(), namespaces); err != nil {
			t.Fatal(err)
		}
	}
}

func TestUnfinishedWorkStaysInOneQueue(t *testing.T) {
	q := &queues{kyvernos: []string{"done", "failed", "half", "untried"}}
	q.add("done", sluicev1.Completed, "a")
	q.add("failed", sluicev1.Failed, "a")
	q.add("early", sluicev1.Failed, "a")
	q.add("half", sluicev1.Pending, "a", "b")
	q.add("untried", "", "a")
	q.settle(t)

	var got []sluicev1.State
	for _, trigger := range q.own.Status.Triggers {
		got = append(got, trigger.State)
	}
	if want := []sluicev1.State{sluicev1.Completed, sluicev1.Skipped, sluicev1.Failed, sluicev1.Pending, sluicev1.Skipped}; !slices.Equal(got, want) {
		t.Errorf("Sluice's triggers are %v, want %v", got, want)
	}
	if want := []string{"failed", "half", "untried"}; !slices.Equal(q.kyvernos, want) {
		t.Errorf("Kyverno has the requests %v, want %v", q.kyvernos, want)
	}
	if status := q.own.Status; status.State != sluicev1.Failed || status.Done != "3/5" || len(q.own.Labels) > 0 {
		t.Errorf("the request is %s with %s done and the labels %v, want it unfinished", status.State, status.Done, q.own.Labels)
	}
}

func TestWorkThatWasHandedBackCanBeTakenOverAgain(t *testing.T) {
	q := &queues{kyvernos: []string{"untried"}}
	q.add("untried", "", "a")
	q.settle(t)
	if q.own.Status.State != sluicev1.Skipped || q.own.Labels[sluicev1.LabelFinishedAt] == "" {
		t.Errorf("the request is %q with the labels %v, want it finished", q.own.Status.State, q.own.Labels)
	}
	if known, err := q.transfer(t).readStates(t.Context()); err != nil || len(known) > 0 {
		t.Errorf("got %v and %v, want no work that the next move would take for done", known, err)
	}
}
