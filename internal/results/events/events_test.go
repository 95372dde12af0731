package events

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"sluice.dev/sluice/pkg/engine"
)

// newRule returns the one rule, r, of a Policy in the namespace shop.
func newRule(policy string, ruleType engine.RuleType) *engine.Rule {
	p := &engine.Program{Key: engine.Key{Kind: "Policy", Namespace: "shop", Name: policy}, APIVersion: "kyverno.io/v1", UID: types.UID(policy)}
	p.Rules = []*engine.Rule{{Program: p, Name: "r", Type: ruleType}}
	return p.Rules[0]
}

var (
	web      = engine.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "web", UID: "u"}
	validate = newRule("p", engine.Validate)
	failed   = engine.Result{Rule: validate, Status: engine.Fail, Message: "no"}
	blocking = engine.Result{Rule: validate, Status: engine.Fail, Message: "no", Blocks: true}
	passed   = engine.Result{Rule: validate, Status: engine.Pass}
)

func parse(t testing.TB, args ...string) Options {
	t.Helper()
	var options Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return options
}

func newRecorder(t testing.TB, args ...string) *Recorder {
	t.Helper()
	r, err := New(nil, parse(t, args...))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func newRequest(t testing.TB, kind, name string, dryRun bool) *engine.Request {
	t.Helper()
	request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"CREATE","dryRun":%t,
"kind":{"version":"v1","kind":%q},"namespace":"shop","object":{"metadata":{"name":%q,"uid":"u"}}}}`, dryRun, kind, name))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// drain empties the queue, and gives a line for each Event.
func drain(r *Recorder) (lines []string) {
	for len(r.queue) > 0 {
		e := <-r.queue
		lines = append(lines, strings.Join([]string{components[e.from], e.regarding.Name, e.related.Name, reasons[e.reason], e.action, e.note}, "|"))
	}
	return lines
}

func TestNotes(t *testing.T) {
	review := func(request *engine.Request, denial string, results ...engine.Result) func(*Recorder) {
		return func(r *Recorder) { r.Observe(t.Context(), request, engine.Response{Results: results, Denial: denial}) }
	}
	pod := newRequest(t, "Pod", "web", false)
	generate, existing := newRule("p", engine.Generate), newRule("p", engine.MutateExisting)
	excepted := engine.Result{Rule: validate, Status: engine.Skip, Exceptions: []*engine.Exception{
		{Key: engine.Key{Namespace: "ops", Name: "a"}}, {Key: engine.Key{Namespace: "ops", Name: "b"}},
	}}
	for name, c := range map[string]struct {
		act  func(*Recorder)
		want []string
	}{
		"a denial is told on the policy alone, and nothing passes": {
			review(pod, "denied", blocking, engine.Result{Rule: newRule("q", engine.Validate), Status: engine.Pass}),
			[]string{"admission|p|web|PolicyViolation|Resource Blocked|Pod shop/web: [r] fail (blocked); no"},
		},
		"an audited rule beside a denial blocked nothing": {
			review(pod, "denied", failed, blocking),
			[]string{
				"admission|p|web|PolicyViolation|Resource Passed|Pod shop/web: [r] fail; no",
				"admission|p|web|PolicyViolation|Resource Blocked|Pod shop/web: [r] fail (blocked); no",
			},
		},
		"an audited error is told on both, and a pass beside it on neither": {
			review(pod, "", passed, engine.Result{Rule: validate, Status: engine.Error, Message: "broken"}),
			[]string{
				"admission|p|web|PolicyViolation|Resource Passed|Pod shop/web: [r] error; broken",
				"admission|web||PolicyViolation|Resource Passed|policy p/r error: broken",
			},
		},
		"passes are told once for each policy": {
			review(pod, "", passed, passed, engine.Result{Rule: newRule("q", engine.Mutate), Status: engine.Pass}),
			[]string{
				"admission|p|web|PolicyApplied|Resource Passed|Pod shop/web: pass",
				"admission|q|web|PolicyApplied|Resource Mutated|Pod shop/web is successfully mutated",
			},
		},
		"exceptions": {
			review(pod, "", excepted),
			[]string{
				"admission|p|web|PolicySkipped|Resource Passed|resource Pod/shop/web was skipped from rule r due to policy exceptions ops/a, ops/b",
				"admission|a|web|PolicySkipped|Resource Passed|resource Pod/shop/web was skipped from policy rule shop/p/r",
				"admission|b|web|PolicySkipped|Resource Passed|resource Pod/shop/web was skipped from policy rule shop/p/r",
			},
		},
		"another skip":    {review(pod, "", engine.Result{Rule: validate, Status: engine.Skip}), nil},
		"a dry run":       {review(newRequest(t, "Pod", "web", true), "denied", failed), nil},
		"no name yet":     {review(newRequest(t, "Pod", "", false), "", failed), nil},
		"an Event itself": {review(newRequest(t, "Event", "web", false), "", failed), nil},
		"a scan": {
			func(r *Recorder) { r.Scanned(web, []engine.Result{failed}) },
			[]string{
				"scan|p|web|PolicyViolation|Resource Passed|Pod shop/web: [r] fail; no",
				"scan|web||PolicyViolation|Resource Passed|policy p/r fail: no",
			},
		},
		"background work": {
			func(r *Recorder) { r.Generated(generate, web); r.Mutated(existing, web) },
			[]string{
				"generate|p|web|PolicyApplied|Resource Generated|resource generated",
				"generate|web||PolicyApplied|None|Created Pod web as a result of applying policy p/r",
				"mutate|p|web|PolicyApplied|Resource Mutated|resource mutated",
			},
		},
		"failed work, of a rule and of none": {
			func(r *Recorder) {
				r.RuleError(existing, web, "refused")
				r.PolicyError(generate.Program, engine.Ref{}, "not stored")
			},
			[]string{"mutate|p|web|PolicyError|None|policy p/r error: refused", "generate|p||PolicyError|None|policy p error: not stored"},
		},
	} {
		r := newRecorder(t, "--omit-events=")
		c.act(r)
		if diff := cmp.Diff(c.want, drain(r)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAScanTellsOnlyWhatChanged(t *testing.T) {
	r := newRecorder(t)
	reworded := engine.Result{Rule: validate, Status: engine.Fail, Message: "still no"}
	for i, step := range []struct {
		result engine.Result
		events int
	}{{failed, 2}, {failed, 0}, {reworded, 2}, {passed, 0}, {reworded, 2}, {reworded, 0}} {
		r.Scanned(web, []engine.Result{step.result})
		if got := drain(r); len(got) != step.events {
			t.Errorf("scan %d gave %q, want %d Events", i, got, step.events)
		}
	}
}

func TestMemoryKeepsWhatIsScannedAndForgetsTheRest(t *testing.T) {
	m := lastScans{limit: 10}
	for i := range 100 {
		if got := m.changed(web, validate.Program, 1); got != (i == 0) {
			t.Fatalf("scan %d: changed is %t", i, got)
		}
		m.changed(engine.Ref{UID: types.UID(fmt.Sprint(i))}, validate.Program, 1)
	}
	if n := len(m.recent) + len(m.older); n > 2*m.limit {
		t.Errorf("%d entries are kept", n)
	}
}

func TestAFloodIsDroppedCountedAndFree(t *testing.T) {
	r := newRecorder(t, "--event-qps=0.000001", "--event-burst=8")
	request, response := newRequest(t, "Pod", "web", false), engine.Response{Denial: "denied", Results: []engine.Result{failed}}
	for range 10 {
		r.Observe(t.Context(), request, response)
	}
	if told, dropped := len(drain(r)), r.Dropped(); told != 2 || dropped != 8 {
		t.Errorf("%d told and %d dropped, want the policy's share of 2, and 8", told, dropped)
	}
	allowed := engine.Response{Results: []engine.Result{passed}}
	if n := testing.AllocsPerRun(100, func() { r.Observe(t.Context(), request, response); r.Observe(t.Context(), request, allowed) }); n != 0 {
		t.Errorf("dropped and omitted Events cost %v allocations", n)
	}
	r.Scanned(web, response.Results)
	if got := drain(r); len(got) != 2 {
		t.Errorf("after a flood of denials, a scan gave %q", got)
	}
}

func TestBudget(t *testing.T) {
	b, start := newBudget(4, 8), time.Now()
	taken := func(policies int, at time.Duration) (n int) {
		for i := range 100 {
			if b.allow(fmt.Sprint(i%policies), start.Add(at)) {
				n++
			}
		}
		return n
	}
	got := []int{taken(1, 0), taken(100, 0), taken(1, time.Second), taken(100, time.Hour)}
	if diff := cmp.Diff([]int{2, 6, 1, 8}, got); diff != "" {
		t.Errorf("one policy's share, the rest, a second's refill, and all (-want +got):\n%s", diff)
	}
}

func TestRunWritesEvents(t *testing.T) {
	for component, kyvernoNames := range map[string]bool{"sluice-generate": false, "kyverno-generate": true} {
		t.Run(component, func(t *testing.T) {
			client, options := fake.NewClientset(), parse(t)
			options.KyvernoNames = kyvernoNames
			recorder, err := New(client, options)
			if err != nil {
				t.Fatal(err)
			}
			watch, err := client.EventsV1().Events("shop").Watch(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			done := make(chan error)
			go func() { done <- recorder.Run(ctx) }()
			defer func() { cancel(); <-done }()

			recorder.PolicyError(newRule("p", engine.Generate).Program, web, "100%d")
			select {
			case got := <-watch.ResultChan():
				e := got.Object.(*eventsv1.Event)
				if e.Type != "Warning" || e.Reason != "PolicyError" || e.Note != "policy p error: 100%d" ||
					e.Regarding.UID != "p" || e.Regarding.FieldPath != "" || e.Related.Name != "web" || e.ReportingController != component {
					t.Errorf("got %v", e)
				}
			case <-ctx.Done():
				t.Fatal("no Event was written")
			}
		})
	}
}

func TestOmit(t *testing.T) {
	r := newRecorder(t, "--omit-events=PolicyError")
	r.PolicyError(validate.Program, web, "")
	if got := drain(r); got != nil || r.Dropped() != 0 {
		t.Errorf("got %q, and %d dropped", got, r.Dropped())
	}
	if _, err := New(nil, parse(t, "--omit-events=Typo")); err == nil || !strings.Contains(err.Error(), `"Typo"`) {
		t.Errorf("an unknown reason gave %v", err)
	}
}

func TestCut(t *testing.T) {
	for note, want := range map[string]string{
		strings.Repeat("a", 1024): strings.Repeat("a", 1024),
		strings.Repeat("a", 1025): strings.Repeat("a", 1021) + "...",
		strings.Repeat("é", 600):  strings.Repeat("é", 510) + "...",
		"a\xff":                   "a\uFFFD",
	} {
		if got := fitNote(note); got != want {
			t.Errorf("fitNote(%q) = %q, want %q", note, got, want)
		}
	}
}

func BenchmarkAFloodOfDenials(b *testing.B) {
	r := newRecorder(b)
	request, response := newRequest(b, "Pod", "web", false), engine.Response{Denial: "denied", Results: []engine.Result{failed}}
	b.ReportAllocs()
	for b.Loop() {
		r.Observe(b.Context(), request, response)
	}
}
