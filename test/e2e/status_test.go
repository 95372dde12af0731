package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

const countedPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: counted, namespace: $NS}
spec:
  rules:
    - name: team
      match: &configmaps {any: [{resources: {kinds: [ConfigMap], operations: [CREATE]}}]}
      validate: {failureAction: Enforce, pattern: {data: {team: "?*"}}}
    - name: owner
      match: *configmaps
      validate: {failureAction: Enforce, pattern: {data: {owner: "?*"}}}
`

const countedAuditRule = `
    - name: note
      match: *configmaps
      validate: {failureAction: Audit, pattern: {data: {note: "?*"}}}
`

// sendCounted creates n ConfigMaps with these keys, and checks the verdicts.
func (e *env) sendCounted(n int, keys string, allowed bool, dryRun ...string) {
	e.t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "counted-"}, Data: map[string]string{}}
	for key := range strings.FieldsSeq(keys) {
		configMap.Data[key] = "set"
	}
	for range n {
		_, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, configMap, metav1.CreateOptions{DryRun: dryRun})
		if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "was blocked") {
			e.t.Fatalf("keys %q: got %v, want allowed to be %t", keys, err, allowed)
		}
	}
}

// countsDiffer compares the counts of the policy (under "") and of its rules.
func (e *env) countsDiffer(want map[string]kyvernov1.Counts) error {
	policy, err := e.Policy(e.ctx, e.ns, "counted")
	if err != nil {
		return err
	}
	got := map[string]kyvernov1.Counts{"": policy.Status.Counts}
	for _, rule := range policy.Status.RuleStatus {
		got[rule.Name] = rule.Counts
	}
	for name, c := range got {
		if c.EvaluationCount > 0 && (c.ExecutionNanoseconds <= 0 || c.AverageExecutionTime != time.Duration(c.ExecutionNanoseconds/c.EvaluationCount).String()) {
			return fmt.Errorf("rule %q has wrong times: %+v", name, c)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(kyvernov1.Counts{}, "AverageExecutionTime", "ExecutionNanoseconds")); diff != "" {
		return fmt.Errorf("counts (-want +got):\n%s", diff)
	}
	return nil
}

func TestStatusCountsAreExact(t *testing.T) {
	e := newEnv(t)
	webhook := e.startWebhook("--status-interval=200ms")
	e.applyPolicy(countedPolicy + countedAuditRule)
	counts := func(applied, violations, blocked int64) kyvernov1.Counts {
		return kyvernov1.Counts{RulesAppliedCount: applied, ViolationCount: violations, ResourcesBlockedCount: blocked, EvaluationCount: applied + violations}
	}
	want := map[string]kyvernov1.Counts{"": counts(0, 0, 0)}
	e.must(e.countsDiffer(want))

	t.Log("A mix of requests adds up, although writes of status fail meanwhile.")
	lift := e.refuse("UPDATE", "kyverno.io", "policies/status")
	e.sendCounted(4, "team owner note", true, metav1.DryRunAll)
	e.sendCounted(4, "", false, metav1.DryRunAll)
	e.sendCounted(7, "team owner note", true)
	e.sendCounted(5, "team owner", true)
	e.sendCounted(3, "team note", false)
	e.sendCounted(2, "note", false)
	e.eventually(func() error {
		log, err := os.ReadFile(webhook.LogPath)
		if err == nil && !strings.Contains(string(log), "Cannot write policy status") {
			return errors.New("no write of status has failed yet")
		}
		return err
	})
	lift()
	want = map[string]kyvernov1.Counts{"": counts(39, 12, 5), "team": counts(15, 2, 2), "owner": counts(12, 5, 5), "note": counts(12, 5, 0)}
	e.eventually(func() error { return e.countsDiffer(want) })

	t.Log("An edit keeps the counts, except those of a removed rule.")
	e.applyPolicy(countedPolicy)
	delete(want, "note")
	e.eventually(func() error { return e.countsDiffer(want) })

	t.Log("Another process adds to them, and writes its last counts as it stops.")
	e.must(webhook.Stop())
	e.must(webhook.Start(e.ctx, "--status-interval=1h"))
	e.sendCounted(1, "team owner", true)
	want = map[string]kyvernov1.Counts{"": counts(41, 12, 5), "team": counts(16, 2, 2), "owner": counts(13, 5, 5)}
	e.eventually(func() error { return e.countsDiffer(want) })
	e.sendCounted(10, "team owner", true)
	e.must(webhook.Stop())
	e.must(e.countsDiffer(map[string]kyvernov1.Counts{"": counts(61, 12, 5), "team": counts(26, 2, 2), "owner": counts(23, 5, 5)}))
}
