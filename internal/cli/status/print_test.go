package status

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/work/catchup"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

var (
	shopNamespace = sluicev1.ObjectReference{Kind: "Namespace", Name: "shop"}
	shopLimits    = sluicev1.ObjectReference{Kind: "ConfigMap", Namespace: "shop", Name: "limits"}
)

func TestWriteStatus(t *testing.T) {
	now := time.Now()
	team, twin, base := Key{Kind: "A", Name: "team"}, Key{Kind: "B", Name: "team"}, Key{Namespace: "shop", Name: "base"}
	counts := kyvernov1.Counts{RulesAppliedCount: 1_204_005, ViolationCount: 30, ResourcesBlockedCount: 4, EvaluationCount: 1_204_035, ExecutionNanoseconds: 2_567_000_000}
	var out bytes.Buffer
	Write(&out, &Overview{
		Time: now, Namespace: "sluice", Leader: new(""),
		Policies: []Policy{
			{Key: team, Ready: metav1.ConditionTrue, Counts: counts},
			{Key: twin, Ready: metav1.ConditionFalse, Message: "bad"},
			{Key: base, Ready: metav1.ConditionTrue, Counts: kyvernov1.Counts{ResourcesMutatedCount: 1, ResourcesGeneratedCount: 2, RulesFailedCount: 3}},
		},
		ViolatedRules: []Rule{{Policy: team, Name: "label", Counts: counts}, {Policy: twin}, {Policy: base}},
		Work: []Work{
			{Policy: base, State: sluicev1.Failed, Triggers: 3, Since: now.Add(-time.Hour), Causes: []Cause{{Message: "no source", Triggers: 3, Trigger: shopNamespace, Attempts: 9}}},
			{Policy: base, State: sluicev1.Pending, Triggers: 1, Since: now.Add(time.Minute), Causes: []Cause{{Triggers: 1, Trigger: shopLimits}}},
		},
	}, 2, false)
	if diff := cmp.Diff(`Warning: no replica leads in the namespace sluice, so readiness may be out of date, and background work waits.

Policies: 2 of 3 ready
POLICY     READY  APPLIED    VIOLATIONS  BLOCKED  MUTATED  GENERATED  ERRORS  AVERAGE  TOTAL
team (A)   True   1,204,005  30          4        0        0          0       2.13µs   2.57s
team (B)   False  0          0           0        0        0          0       -        -
shop/base  True   0          0           0        1        2          3       -        -

Not ready:
  team (B): bad

Most violated rules:
POLICY    RULE   VIOLATIONS  BLOCKED  EVALUATIONS
team (A)  label  30          4        1,204,035
team (B)  -      0           0        0
... and 1 more; --top 0 shows all

Unfinished background work:
  Failed   shop/base: 3 triggers, for 60m
    Namespace shop (9 attempts) and 2 more: no source
  Pending  shop/base: 1 trigger, for 0s
    ConfigMap shop/limits: waiting for a leader
`, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestStatusPassesOnNoControlCharacter(t *testing.T) {
	const text = "a\x1b[2J\r\n\t\x7f\u009b\u202eb"
	key := Key{Kind: text, Namespace: text, Name: text}
	state := &Overview{
		Policies:      []Policy{{Key: key, Ready: text, Message: text}, {Key: key}},
		ViolatedRules: []Rule{{Policy: key, Name: text}},
		Work: []Work{{Policy: key, State: text, Causes: []Cause{
			{Message: text}, {Message: text, Triggers: 1, Trigger: sluicev1.ObjectReference{Kind: text, Name: text}},
		}}},
	}
	var screen, encoded bytes.Buffer
	Write(&screen, state, 0, false)
	if err := output.WriteJSON(&encoded, state); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{screen.String(), encoded.String()} {
		if strings.ContainsAny(out, "\x1b\r\t\x7f\u009b\u202e") {
			t.Errorf("got %q", out)
		}
	}
	var decoded Overview
	if err := json.Unmarshal(encoded.Bytes(), &decoded); err != nil || decoded.Policies[0].Message != text {
		t.Errorf("the JSON does not keep the text (%v): %s", err, &encoded)
	}
}

func TestStatusListsWhatWasNotCaughtUp(t *testing.T) {
	now := time.Now()
	policy := sluicev1.PolicyReference{Kind: "ClusterPolicy", Name: "base"}
	var out bytes.Buffer
	Write(&out, &Overview{Time: now, CatchUp: &catchup.Progress{Error: "no\nanswer", Truncated: true, Missed: []catchup.Missed{
		{Policy: policy, Rule: "owner", Trigger: shopNamespace, Operation: "CREATE", Time: now.Add(-5 * time.Minute), Reason: "the rule needs the requester"},
		{Policy: policy, Rule: "copy", Trigger: sluicev1.ObjectReference{Kind: "Secret"}, Time: now.Add(-6 * time.Minute), Reason: "Sluice may not list secrets"},
		{Policy: policy, Rule: "third"},
	}}}, 2, false)
	_, got, _ := strings.Cut(out.String(), "Unfinished background work: none\n")
	want := `
Catching up is failing: no\nanswer

Admitted without Sluice, and not caught up:
  base, rule owner: CREATE of Namespace shop, 5m ago: the rule needs the requester
  base, rule copy: any Secret, 6m ago: Sluice may not list secrets
  ... and 1 more; --top 0 shows all
  Older entries did not fit. The leader has logged each one.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
