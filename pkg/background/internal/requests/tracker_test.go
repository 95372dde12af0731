package requests

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/queue"
	"sluice.dev/sluice/pkg/engine"
)

var policy = sluicev1.PolicyReference{Kind: "ClusterPolicy", Name: "p"}

func triggerNamed(name string) sluicev1.ObjectReference {
	if name == "policy" {
		return sluicev1.ObjectReference{}
	}
	return sluicev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: name}
}

// stage is a tracker whose API server and queue only note what they are asked.
type stage struct {
	*Tracker
	calls []string
	// failing makes the API server answer with an error.
	failing bool
}

func (s *stage) Add(inventory.Key, queue.Class)                     {}
func (s *stage) AddAfter(inventory.Key, queue.Class, time.Duration) {}

func (s *stage) RoundTrip(r *http.Request) (*http.Response, error) {
	var sent sluicev1.UpdateRequest
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return nil, err
	}
	call := fmt.Sprintf("%s %s %s", r.Method, sent.Status.State, sent.Status.Done)
	if r.Method == http.MethodPost {
		call += " " + sent.Spec.Triggers[0].Cause
	}
	if sent.Labels[sluicev1.LabelFinishedAt] != "" {
		call += " finished"
	}
	s.calls = append(s.calls, call)
	if s.failing {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {"application/json"}},
		Body:       io.NopCloser(strings.NewReader(`{"apiVersion": "sluice.dev/v1", "kind": "UpdateRequest"}`)),
	}, nil
}

// play runs a script, whose commands are:
//
//	stored NAME TRIGGER[=STATE]...  the watch shows an UpdateRequest
//	deleted NAME                    the watch shows that it is gone
//	resync TRIGGER CAUSE            a resync is asked for; the trigger "policy" is the whole policy
//	end TRIGGER STATE               a pass leaves each of the trigger's items in a state
//	write, down, up                 the delay of writes ends; the API server fails; it works
func (s *stage) play(t *testing.T, script string) {
	for command := range strings.SplitSeq(script, ";") {
		words := strings.Fields(command)
		switch words[0] {
		case "stored":
			s.add(storedRequest(words[1], words[2:]), false)
		case "deleted":
			s.remove(storedRequest(words[1], nil))
		case "resync":
			s.Resync(Resync{Policy: policy, Trigger: engine.Ref(triggerNamed(words[1])), Cause: pass.ParseCause(words[2])})
		case "end":
			for _, item := range s.Open(inventory.KeyOf(policy, triggerNamed(words[1]))) {
				item.Status = sluicev1.TriggerStatus{State: sluicev1.State(words[2])}
				if item.Status.State == sluicev1.Failed {
					item.Status.Message = "refused"
				}
				s.Record(item)
			}
		case "write":
			for range s.writes.Len() {
				s.writeNext(t.Context())
			}
		case "down", "up":
			s.failing = words[0] == "down"
		}
	}
}

func storedRequest(name string, triggers []string) *sluicev1.UpdateRequest {
	ur := &sluicev1.UpdateRequest{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	ur.Spec.Policy = policy
	for _, word := range triggers {
		name, state, _ := strings.Cut(word, "=")
		ur.Spec.Triggers = append(ur.Spec.Triggers, sluicev1.Trigger{ObjectReference: triggerNamed(name)})
		ur.Status.Triggers = append(ur.Status.Triggers, sluicev1.TriggerStatus{State: sluicev1.State(state)})
	}
	return ur
}

func TestTracker(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		// open describes the items of the trigger a.
		open     []string
		calls    []string
		failures int
	}{
		"a stored trigger is open":       {script: "stored x a b", open: []string{"Pending"}},
		"a finished one is not":          {script: "stored x a=Completed b"},
		"an event does not reopen work":  {script: "stored x a b; end a Completed; stored x a b"},
		"deleting a request cancels it":  {script: "stored x a; end a Failed; deleted x; write"},
		"changes share one write":        {script: "stored x a b; end a Completed; end b Skipped; write", calls: []string{"PATCH Completed 2/2 finished"}},
		"a finished request is labelled": {script: "stored x a=Completed; write", calls: []string{"PATCH Completed 1/1 finished"}},
		"the same failure is written once": {
			script: "stored x a; end a Failed; write; end a Failed; write",
			open:   []string{"Failed"}, calls: []string{"PATCH Failed 0/1"}, failures: 1,
		},
		"a failed write is repeated": {
			script: "stored x a; end a Completed; down; write; up; write; write",
			calls:  []string{"PATCH Completed 1/1 finished", "PATCH Completed 1/1 finished"},
		},
		"causes merge into one resync":       {script: "resync a Repair; resync a Periodic", open: []string{"Pending Repair,Periodic"}},
		"a resync that works stores nothing": {script: "resync a Repair; end a Completed; write"},
		"nor does one that soon does":        {script: "resync a Repair; end a Failed; end a Completed; write"},
		"a failing resync is one record": {
			script: "resync a Repair; end a Failed; write; resync a Periodic; end a Failed; write",
			open:   []string{"Failed Repair,Periodic"}, calls: []string{"POST Failed 0/1 Repair"}, failures: 1,
		},
		"its record is finished with it": {
			script: "resync a Repair; end a Failed; write; end a Completed; write",
			calls:  []string{"POST Failed 0/1 Repair", "PATCH Completed 1/1 finished"},
		},
		"also if its creation got no answer": {
			script: "resync a Repair; end a Failed; down; write; up; end a Completed; write",
			calls:  []string{"POST Failed 0/1 Repair", "PATCH Completed 1/1 finished"},
		},
		"a failed request speaks for its key": {
			script: "stored x a; resync a Repair; end a Failed; write",
			open:   []string{"Failed", "Failed Repair"}, calls: []string{"PATCH Failed 0/1"}, failures: 2,
		},
		"a whole policy's failure is not stored": {script: "resync policy Periodic; end policy Failed; write", failures: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := &stage{}
			client, err := records.NewClient(&rest.Config{Host: "http://localhost", Transport: s}, "sluice")
			if err != nil {
				t.Fatal(err)
			}
			s.Tracker = New(client, Options{Chains: loops.NewTracker(time.Minute)}, s)
			defer s.writes.ShutDown()
			s.play(t, c.script)

			var open []string
			for _, item := range s.Open(inventory.KeyOf(policy, triggerNamed("a"))) {
				open = append(open, strings.TrimSpace(fmt.Sprint(item.Status.State, " ", item.Cause)))
			}
			if !slices.Equal(open, c.open) || !slices.Equal(s.calls, c.calls) || len(s.Failures()) != c.failures {
				t.Errorf("got the items %q, the calls %q and %d failures; want %q, %q and %d", open, s.calls, len(s.Failures()), c.open, c.calls, c.failures)
			}
		})
	}
}

func TestAPostponedItemRemembersWhenItsPolicyWasMissed(t *testing.T) {
	client, err := records.NewClient(&rest.Config{Host: "http://localhost", Transport: &stage{}}, "sluice")
	if err != nil {
		t.Fatal(err)
	}
	tracker := New(client, Options{Chains: loops.NewTracker(time.Minute)}, &stage{})
	trigger := triggerNamed("a")
	tracker.add(&sluicev1.UpdateRequest{Spec: sluicev1.UpdateRequestSpec{Policy: policy, Triggers: []sluicev1.Trigger{{ObjectReference: trigger}}}}, false)
	key, missed := inventory.KeyOf(policy, trigger), time.Now()

	item := tracker.Open(key)[0]
	item.PolicyMissedAt = missed
	tracker.Postpone(item, time.Second)
	if got := tracker.Open(key)[0].PolicyMissedAt; !got.Equal(missed) {
		t.Errorf("got %v, want %v", got, missed)
	}
}
