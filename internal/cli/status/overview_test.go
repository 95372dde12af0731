package status

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func TestReadiness(t *testing.T) {
	const (
		ready   = `{type: Ready, status: "True", observedGeneration: 2}`
		hooked  = `{type: WebhookConfigured, status: "True", observedGeneration: 2}`
		failing = `{type: BackgroundFailing, status: "True", message: no right, observedGeneration: 1}`
		waiting = "Unknown: Sluice has not judged generation 2 yet"
	)
	for name, c := range map[string]struct{ status, want string }{
		"no status":                     {``, waiting},
		"ready":                         {`conditions: [` + ready + `]`, "True: "},
		"ready for an older generation": {`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`, waiting},
		"ready by another engine":       {`conditions: [{type: Ready, status: "True"}]`, waiting},
		"refused":                       {`conditions: [{type: Ready, status: "False", message: bad, observedGeneration: 2}]`, "False: bad"},
		"Ready alone decides":           {`conditions: [{type: Other, status: "False", observedGeneration: 2}, ` + ready + `]`, "True: "},
		"failing work is no readiness":  {`conditions: [` + failing + `]`, waiting},
		"all conditions hold":           {`conditionStatus: {conditions: [` + hooked + `, ` + failing + `]}`, "True: "},
		"one condition does not":        {`conditionStatus: {conditions: [` + hooked + `, {type: B, status: "False", message: bad, observedGeneration: 2}]}`, "False: bad"},
	} {
		var o Overview
		o.addPolicy("Policy", decode[storedPolicy](t, `{metadata: {generation: 2}, status: {`+c.status+`}}`))
		if got := string(o.Policies[0].Ready) + ": " + o.Policies[0].Message; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestViolatedRules(t *testing.T) {
	for name, c := range map[string]struct {
		status string
		want   []string
	}{
		"only violated ones":    {`violationCount: 3, ruleStatus: [{ruleName: a}, {ruleName: b, violationCount: 3}]`, []string{"b"}},
		"the rule was removed":  {`violationCount: 3, conditions: [{type: Ready}]`, nil},
		"the kind has no rules": {`violationCount: 3, conditionStatus: {conditions: [{type: WebhookConfigured}]}`, []string{""}},
	} {
		var o Overview
		o.addPolicy("Policy", decode[storedPolicy](t, `status: {`+c.status+`}`))
		var got []string
		for _, rule := range o.ViolatedRules {
			got = append(got, rule.Name)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWorkIsGroupedByPolicyStateAndCause(t *testing.T) {
	work := backlog{}
	work.add(decode[sluicev1.UpdateRequest](t, `
metadata: {name: ur}
spec:
  policy: {name: p}
  triggers:
    - {name: done, admittedAt: "2026-01-01T00:00:00.000000Z"}
    - {name: later, admittedAt: "2026-01-01T00:04:00.000000Z"}
    - {name: earlier, admittedAt: "2026-01-01T00:03:00.000000Z"}
    - {name: odd, admittedAt: "2026-01-01T00:02:00.000000Z"}
    - {name: new, admittedAt: "2026-01-01T00:01:00.000000Z"}
status:
  state: Failed
  triggers: [{state: Completed}, {state: Failed, message: a}, {state: Failed, message: a, attempts: 7}, {state: Failed, message: b}]`))
	work.add(decode[sluicev1.UpdateRequest](t, `{spec: {policy: {name: q}, triggers: [{name: x}]}, status: {state: Skipped}}`))

	at := func(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC) }
	cause := func(message string, triggers, minute int, trigger string, attempts int32) Cause {
		return Cause{Message: message, Triggers: triggers, Since: at(minute), Trigger: sluicev1.ObjectReference{Name: trigger}, Attempts: attempts, UpdateRequest: "ur"}
	}
	p, q := Key{Name: "p"}, Key{Name: "q"}
	got := work.summarize([]Policy{{Key: p, BackgroundFailure: "a"}, {Key: q, BackgroundFailure: "cannot list", failingSince: metav1.NewTime(at(9))}})
	if diff := cmp.Diff([]Work{
		{Policy: p, State: sluicev1.Failed, Triggers: 3, Since: at(2), Causes: []Cause{cause("a", 2, 3, "earlier", 7), cause("b", 1, 2, "odd", 0)}},
		{Policy: q, State: sluicev1.Failed, Since: at(9), Causes: []Cause{{Message: "cannot list", Since: at(9)}}},
		{Policy: p, State: sluicev1.Pending, Triggers: 1, Since: at(1), Causes: []Cause{cause("", 1, 1, "new", 0)}},
	}, got); diff != "" {
		t.Error(diff)
	}
}
