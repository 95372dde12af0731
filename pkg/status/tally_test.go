package status

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

type counts = kyvernov1.Counts

func newProgram(name string, ruleType engine.RuleType, rules ...string) *engine.Program {
	p := &engine.Program{
		Key: engine.Key{Kind: kyvernov1.ClusterPolicyKind, Name: name}, UID: types.UID(name), Generation: 1,
		Status: map[string]any{"rulecount": map[string]any{"validate": len(rules)}},
	}
	for i, rule := range rules {
		p.Rules = append(p.Rules, &engine.Rule{Program: p, Index: i, Name: rule, Type: ruleType})
	}
	return p
}

func offline(tb testing.TB) *Aggregator {
	tb.Helper()
	a, err := New(nil, func(engine.Key) (Policy, bool) { return Policy{}, false }, DefaultOptions())
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

func TestRecord(t *testing.T) {
	validate, mutate := newProgram("p", engine.Validate, "a", "b").Rules, newProgram("p", engine.Mutate, "a", "b").Rules
	other := newProgram("other", engine.Validate, "a").Rules
	for name, c := range map[string]struct {
		results      []engine.Result
		denied       bool
		policy, rule counts
	}{
		"a pass is applied, a skip only evaluated": {
			results: []engine.Result{{Rule: validate[0], Status: engine.Pass, Duration: 3}, {Rule: validate[1], Status: engine.Skip, Duration: 4}},
			policy:  counts{RulesAppliedCount: 1, EvaluationCount: 2, ExecutionNanoseconds: 7},
			rule:    counts{RulesAppliedCount: 1, EvaluationCount: 1, ExecutionNanoseconds: 3},
		},
		"two rules block one request": {
			results: []engine.Result{{Rule: validate[0], Status: engine.Fail, Blocks: true}, {Rule: validate[1], Status: engine.Error, Blocks: true}},
			denied:  true,
			policy:  counts{ViolationCount: 1, RulesFailedCount: 1, ResourcesBlockedCount: 1, EvaluationCount: 2},
			rule:    counts{ViolationCount: 1, ResourcesBlockedCount: 1, EvaluationCount: 1},
		},
		"another policy denies": {
			results: []engine.Result{{Rule: other[0], Status: engine.Fail, Blocks: true}, {Rule: validate[0], Status: engine.Fail}},
			denied:  true,
			policy:  counts{ViolationCount: 1, EvaluationCount: 1},
			rule:    counts{ViolationCount: 1, EvaluationCount: 1},
		},
		"a blocking result on an allowed request": {
			results: []engine.Result{{Rule: validate[0], Status: engine.Fail, Blocks: true}},
			policy:  counts{ViolationCount: 1, EvaluationCount: 1},
			rule:    counts{ViolationCount: 1, EvaluationCount: 1},
		},
		"two rules mutate one object": {
			results: []engine.Result{{Rule: mutate[0], Status: engine.Pass}, {Rule: mutate[1], Status: engine.Pass}},
			policy:  counts{RulesAppliedCount: 2, ResourcesMutatedCount: 1, EvaluationCount: 2},
			rule:    counts{RulesAppliedCount: 1, ResourcesMutatedCount: 1, EvaluationCount: 1},
		},
		"a denied request is not mutated": {
			results: []engine.Result{{Rule: mutate[0], Status: engine.Pass}},
			denied:  true,
			policy:  counts{RulesAppliedCount: 1, EvaluationCount: 1},
			rule:    counts{RulesAppliedCount: 1, EvaluationCount: 1},
		},
	} {
		a := offline(t)
		a.record(c.results, c.denied)
		a.collect()
		got := a.policies["p"].pending
		if diff := cmp.Diff([]counts{c.policy, c.rule}, []counts{got.total, got.rules["a"]}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWorked(t *testing.T) {
	a := offline(t)
	a.Worked(engine.Ref{}, engine.Result{Rule: newProgram("p", engine.Generate, "a").Rules[0], Status: engine.Error}, 2, 3)
	a.collect()
	want, got := counts{RulesFailedCount: 1, ResourcesGeneratedCount: 2, ResourcesMutatedCount: 3, EvaluationCount: 1}, a.policies["p"].pending
	if got.total != want || got.rules["a"] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// review returns the results of 17 policies with two rules each.
func review() []engine.Result {
	var results []engine.Result
	for i := range 17 {
		for _, rule := range newProgram(fmt.Sprint(i), engine.Validate, "a", "b").Rules {
			results = append(results, engine.Result{Rule: rule, Status: engine.Pass, Duration: time.Microsecond})
		}
	}
	return results
}

func TestRecordDoesNotAllocate(t *testing.T) {
	a, results := offline(t), review()
	if n := testing.AllocsPerRun(100, func() { a.record(results, false) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRecord(b *testing.B) {
	a, results := offline(b), review()
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			a.record(results, false)
		}
	})
}
