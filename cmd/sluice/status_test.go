package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cli/status"
	"sluice.dev/sluice/internal/work/catchup"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func TestStatusAndReportRefuseBadInput(t *testing.T) {
	runCommandCases(t, map[string]commandCase{
		"format":          {args: []string{"status", "-o", "xml"}, code: 1, stderr: "Error: --output must be text or json, not \"xml\"\n"},
		"top":             {args: []string{"status", "--top", "-1"}, code: 1, stderr: "Error: --top must not be negative\n"},
		"namespace":       {args: []string{"status", "--sluice-namespace", "a/b"}, code: 1, stderr: "Error: --sluice-namespace must be a namespace's name, not \"a/b\"\n"},
		"no file":         {args: []string{"report"}, code: 1, stderr: "Error: give the file to write, as --html FILE\n"},
		"empty namespace": {args: []string{"report", "--html", "-", "-n", ""}, code: 1, stderr: "Error: --namespace must be a namespace's name, not \"\"\n"},
	})
}

func TestWriteStatus(t *testing.T) {
	now := time.Now()
	team, twin, base := status.Key{Kind: "A", Name: "team"}, status.Key{Kind: "B", Name: "team"}, status.Key{Namespace: "shop", Name: "base"}
	counts := kyvernov1.Counts{RulesAppliedCount: 1_204_005, ViolationCount: 30, ResourcesBlockedCount: 4, EvaluationCount: 1_204_035, ExecutionNanoseconds: 2_567_000_000}
	var out bytes.Buffer
	writeStatus(&out, &status.Overview{
		Time: now, Namespace: "sluice", Leader: new(""),
		Policies: []status.Policy{
			{Key: team, Ready: metav1.ConditionTrue, Counts: counts},
			{Key: twin, Ready: metav1.ConditionFalse, Message: "bad"},
			{Key: base, Ready: metav1.ConditionTrue, Counts: kyvernov1.Counts{ResourcesMutatedCount: 1, ResourcesGeneratedCount: 2, RulesFailedCount: 3}},
		},
		ViolatedRules: []status.Rule{{Policy: team, Name: "label", Counts: counts}, {Policy: twin}, {Policy: base}},
		Work: []status.Work{
			{Policy: base, State: sluicev1.Failed, Triggers: 3, Since: now.Add(-time.Hour), Causes: []status.Cause{{Message: "no source", Triggers: 3, Trigger: shopNamespace, Attempts: 9}}},
			{Policy: base, State: sluicev1.Pending, Triggers: 1, Since: now.Add(time.Minute), Causes: []status.Cause{{Triggers: 1, Trigger: shopLimits}}},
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
	key := status.Key{Kind: text, Namespace: text, Name: text}
	state := &status.Overview{
		Policies:      []status.Policy{{Key: key, Ready: text, Message: text}, {Key: key}},
		ViolatedRules: []status.Rule{{Policy: key, Name: text}},
		Work: []status.Work{{Policy: key, State: text, Causes: []status.Cause{
			{Message: text}, {Message: text, Triggers: 1, Trigger: sluicev1.ObjectReference{Kind: text, Name: text}},
		}}},
	}
	var screen, encoded bytes.Buffer
	writeStatus(&screen, state, 0, false)
	if err := writeJSON(&encoded, state); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{screen.String(), encoded.String()} {
		if strings.ContainsAny(out, "\x1b\r\t\x7f\u009b\u202e") {
			t.Errorf("got %q", out)
		}
	}
	var decoded status.Overview
	if err := json.Unmarshal(encoded.Bytes(), &decoded); err != nil || decoded.Policies[0].Message != text {
		t.Errorf("the JSON does not keep the text (%v): %s", err, &encoded)
	}
}

func TestStatusListsWhatWasNotCaughtUp(t *testing.T) {
	now := time.Now()
	policy := sluicev1.PolicyReference{Kind: "ClusterPolicy", Name: "base"}
	var out bytes.Buffer
	writeStatus(&out, &status.Overview{Time: now, CatchUp: &catchup.Progress{Error: "no\nanswer", Truncated: true, Missed: []catchup.Missed{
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
