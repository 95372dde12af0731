package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/internal/policy/kinds"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

var ready = metav1.Condition{Type: "Ready", Status: "True", Reason: "Succeeded", Message: "Ready", ObservedGeneration: 1}

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestMerge(t *testing.T) {
	const (
		rest  = `rulesFailedCount: 0, violationCount: 0, resourcesBlockedCount: 0, resourcesMutatedCount: 0, resourcesGeneratedCount: 0`
		zeros = `rulesAppliedCount: 0, ` + rest
		now   = `{type: Ready, status: "True", reason: Succeeded, message: Ready, observedGeneration: 1, lastTransitionTime: "2030-01-01T00:00:00Z"}`
		then  = `{type: Ready, status: "True", reason: Succeeded, message: Ready, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}`
		once  = `rulesAppliedCount: 1, evaluationCount: 1, executionNanoseconds: 5000, averageExecutionTime: 5µs, ` + rest
	)
	program := newProgram("p", engine.Validate, "b", "a")
	huge := newProgram("p", engine.Validate, "b", "a")
	huge.Status["autogen"] = map[string]any{"rules": []string{strings.Repeat("x", maxDerived)}}
	one := counts{RulesAppliedCount: 1, EvaluationCount: 1, ExecutionNanoseconds: 5000}
	add := update{counts: &batch{delta{one, map[string]counts{"b": one}}, kyvernov1.StatusWriter{ID: "me", Sequence: 7}}}
	set := update{conditions: []conditionChange{{Condition: ready}}}
	for name, c := range map[string]struct {
		generation   int64
		program      *engine.Program
		stored, want string
		update       update
	}{
		"the first condition brings zeros and derived fields": {
			1, program, `{}`, `{conditions: [` + now + `], rulecount: {validate: 2}, ` + zeros + `}`, set,
		},
		"a condition keeps its time, and a stranger's field stays": {
			1, program, `{conditions: [` + then + `], ready: true, theirs: 1}`,
			`{conditions: [` + then + `], rulecount: {validate: 2}, theirs: 1, ` + zeros + `}`, set,
		},
		"a derived field that is too large is left out": {
			1, huge, `{autogen: {}}`, `{conditions: [` + now + `], rulecount: {validate: 2}, ` + zeros + `}`, set,
		},
		"a condition about an old generation is not written": {2, program, `{}`, `{}`, set},
		"a policy that does not compile has no derived fields": {
			1, nil, `{autogen: {rules: []}}`, `{conditions: [` + now + `], ` + zeros + `}`, set,
		},
		"a condition and a rule are removed": {
			1, program, `{conditions: [` + then + `], ruleStatus: [{ruleName: gone}]}`, `{rulecount: {validate: 2}, ` + zeros + `}`,
			update{conditions: []conditionChange{{Condition: ready, remove: true}}},
		},
		"the average is weighted, and rules are in the policy's order": {
			1, program,
			`{rulesAppliedCount: 3, evaluationCount: 3, executionNanoseconds: 3000, ruleStatus: [{ruleName: a}, {ruleName: gone}],
			  writers: [{id: me, sequence: 6}, {id: you, sequence: 9}]}`,
			`{rulesAppliedCount: 4, evaluationCount: 4, executionNanoseconds: 8000, averageExecutionTime: 2µs, ` + rest + `,
			  ruleStatus: [{ruleName: b, ` + once + `}, {ruleName: a, ` + zeros + `}], writers: [{id: you, sequence: 9}, {id: me, sequence: 7}]}`,
			add,
		},
		"a batch that is stored already adds nothing": {
			1, program, `{writers: [{id: me, sequence: 7}], ` + once + `}`, `{writers: [{id: me, sequence: 7}], ` + once + `}`, add,
		},
	} {
		t.Run(name, func(t *testing.T) {
			stored := &unstructured.Unstructured{Object: map[string]any{"status": decode(t, c.stored)}}
			stored.SetGeneration(c.generation)
			for _, year := range []int{2030, 2031} { // the second time changes nothing
				got, err := merge(stored, kinds.Of(kyvernov1.ClusterPolicyKind).Status, c.program, c.update, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(decode(t, c.want), got); diff != "" {
					t.Fatalf("in %d (-want +got):\n%s", year, diff)
				}
				stored.Object["status"] = got
			}
		})
	}
}

func TestReadySumsUpTheConditionsOfACELKind(t *testing.T) {
	stored := &unstructured.Unstructured{Object: map[string]any{}}
	for _, step := range []struct {
		condition, status string
		want              bool
	}{
		{"WebhookConfigured", "True", false},
		{"RBACPermissionsGranted", "True", true},
		{"BackgroundFailing", "True", true},
		{"WebhookConfigured", "False", false},
		{"WebhookConfigured", "", true},
		{"RBACPermissionsGranted", "False", false},
	} {
		change := conditionChange{metav1.Condition{Type: step.condition, Status: metav1.ConditionStatus(step.status)}, step.status == ""}
		status, err := merge(stored, kinds.Of("ValidatingPolicy").Status, nil, update{conditions: []conditionChange{change}}, time.Now())
		if got, found, _ := unstructured.NestedBool(status, "conditionStatus", "ready"); err != nil || !found || got != step.want {
			t.Fatalf("after %+v: %v, %v", step, status, err)
		}
		stored.Object["status"] = status
	}
}

func TestWebhookConfiguredComesFirst(t *testing.T) {
	var changes []conditionChange
	for _, name := range []string{"BackgroundFailing", "RBACPermissionsGranted", "WebhookConfigured"} {
		changes = append(changes, conditionChange{Condition: metav1.Condition{Type: name, Status: metav1.ConditionTrue}})
	}
	status, err := merge(&unstructured.Unstructured{Object: map[string]any{}}, kinds.Of("ValidatingPolicy").Status, nil, update{conditions: changes}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	conditions, _, _ := unstructured.NestedSlice(status, "conditionStatus", "conditions")
	var got []any
	for _, condition := range conditions {
		got = append(got, condition.(map[string]any)["type"])
	}
	if diff := cmp.Diff([]any{"WebhookConfigured", "BackgroundFailing", "RBACPermissionsGranted"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLedgerIsBounded(t *testing.T) {
	var l storedCounts
	one := counts{EvaluationCount: 1}
	for i := range maxRules + 10 {
		name := fmt.Sprint(i)
		l.add(&batch{delta{one, map[string]counts{name: one}}, kyvernov1.StatusWriter{ID: name, Sequence: 1}})
		l.keepRulesOf(nil)
	}
	if len(l.Writers) != maxWriters || l.Writers[maxWriters-1].ID != fmt.Sprint(maxRules+9) ||
		len(l.RuleStatus) != maxRules || l.EvaluationCount != maxRules+10 {
		t.Errorf("got writers %v, %d rules and %d evaluations", l.Writers, len(l.RuleStatus), l.EvaluationCount)
	}
}
