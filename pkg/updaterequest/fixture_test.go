package updaterequest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// latency is how long the API server takes for a create, on the clock of a test's bubble.
const latency = 10 * time.Millisecond

// rig is a running Dispatcher, and the API server and Events around it.
type rig struct {
	*Dispatcher
	t *testing.T
	// stop ends Run, and waits for it.
	stop func()
	// slowness adds to the latency of a create, which ends early if it is cancelled meanwhile.
	slowness time.Duration

	mu sync.Mutex
	// status, unless it is 0, is the answer to a create. With storesAnyway the object is stored all the same.
	status       int
	storesAnyway bool
	attempts     []time.Time
	stored       []*sluicev1.UpdateRequest
	notes        []string
}

// inBubble runs a subtest with a fake clock, and a dispatcher with the default options as tune leaves them.
func inBubble(t *testing.T, name string, tune func(*Options), test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			options := DefaultOptions()
			options.Username = "sluice"
			if tune != nil {
				tune(&options)
			}
			r := &rig{t: t}
			var err error
			if r.Dispatcher, err = New(&rest.Config{Host: "http://127.0.0.1", Transport: r}, r, options); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			var group sync.WaitGroup
			group.Go(func() { _ = r.Run(ctx) })
			r.stop = func() {
				cancel()
				group.Wait()
			}
			defer r.stop()
			test(t, r)
		})
	})
}

// RoundTrip stores UpdateRequests. It never answers the watch of them.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	var object sluicev1.UpdateRequest
	if err := json.NewDecoder(request.Body).Decode(&object); err != nil {
		return nil, err
	}
	if r.slowness > 0 {
		select {
		case <-time.After(r.slowness):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	time.Sleep(latency)
	status := r.create(&object)
	var answer any = &object
	if status != http.StatusCreated {
		failure := &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(status), Message: "no\nroom"}
		if status == http.StatusConflict {
			failure.Reason = metav1.StatusReasonAlreadyExists
		}
		answer = failure
	}
	body, err := json.Marshal(answer)
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

func (r *rig) create(object *sluicev1.UpdateRequest) (status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts = append(r.attempts, time.Now())
	for _, other := range r.stored {
		if other.Name == object.Name {
			return http.StatusConflict
		}
	}
	if r.status == 0 || r.storesAnyway {
		r.stored = append(r.stored, object)
	}
	if r.status != 0 {
		return r.status
	}
	return http.StatusCreated
}

func (r *rig) PolicyError(_ *engine.Program, trigger engine.Ref, note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, trigger.Name+": "+note)
}

// answerWith sets the status of later creates. With 0 they succeed.
func (r *rig) answerWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// setPending makes the backlog count that many stored triggers of a policy in the namespace shop.
func (r *rig) setPending(policy *engine.Program, count int) {
	request := &summary{ObjectMeta: metav1.ObjectMeta{Name: "earlier"}}
	for range count {
		request.pending = append(request.pending, capScope{policy.UID, "shop"})
	}
	r.backlog.OnAdd(request, false)
}

// expectStored checks the names of the stored triggers, with a bar between two UpdateRequests.
func (r *rig) expectStored(want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var requests []string
	for _, request := range r.stored {
		var names []string
		for _, trigger := range request.Spec.Triggers {
			names = append(names, trigger.Name)
		}
		requests = append(requests, strings.Join(names, " "))
	}
	if got := strings.Join(requests, " | "); got != want {
		r.t.Errorf("stored %q, want %q", got, want)
	}
}

// expectFailures checks the counters that are not zero, as in "refused=1 lost=2".
func (r *rig) expectFailures(want string) {
	r.t.Helper()
	stats := r.Stats()
	var got []string
	for i, count := range []uint64{stats.Refused, stats.Delayed, stats.Deferred, stats.Lost} {
		if count > 0 {
			got = append(got, fmt.Sprintf("%s=%d", []string{"refused", "delayed", "deferred", "lost"}[i], count))
		}
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("counted %q, want %q", got, want)
	}
}

// newPolicy returns a policy with one generate rule.
func newPolicy(name string, failOpen bool) *engine.Program {
	program := &engine.Program{Key: engine.Key{Kind: "ClusterPolicy", Name: name}, UID: types.UID(name), FailOpen: failOpen}
	program.Rules = []*engine.Rule{{Program: program, Name: "rule", Type: engine.Generate}}
	return program
}

func workOf(policy *engine.Program) engine.Work {
	return engine.Work{Program: policy, Type: engine.Generate, Rules: policy.Rules}
}

// write describes a request for a ConfigMap. By default it is a user's CREATE in the namespace shop.
type write struct {
	name, namespace, user string
	operation             admissionv1.Operation
}

func (r *rig) request(w write) *engine.Request {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	object.SetName(w.name)
	object.SetNamespace(cmp.Or(w.namespace, "shop"))
	request, err := engine.NewRequest(engine.Input{
		Operation: cmp.Or(w.operation, admissionv1.Create), Object: object, User: authenticationv1.UserInfo{Username: w.user},
		Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"},
	})
	if err != nil {
		r.t.Error(err)
	}
	return request
}

// send dispatches a write for some policies, and returns the answer: "admitted", or the warnings or the refusal.
func (r *rig) send(w write, policies ...*engine.Program) string {
	var work []engine.Work
	for _, policy := range policies {
		work = append(work, workOf(policy))
	}
	warnings, err := r.Dispatch(r.t.Context(), r.request(w), work)
	switch {
	case err != nil:
		return "refused: " + err.Error()
	case len(warnings) > 0:
		return "warned: " + strings.Join(warnings, "; ")
	default:
		return "admitted"
	}
}
