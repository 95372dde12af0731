package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPlanPredictsTheNextRun(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.putOld("a", "filtered")
	e.putValue("young", "new")
	policy, filtered := doomedPolicy("@yearly", ""), []string{"--resource-filters", "[ConfigMap,*,filtered]"}
	const classic = `{apiVersion: kyverno.io/v2, kind: CleanupPolicy, metadata: {name: named, namespace: $NS},
  spec: {schedule: "@yearly", match: {any: [{resources: {kinds: [ConfigMap], names: [young, filtered]}}]}}}`

	e.expectText(e.runSluice(1, policy, "plan", "-"), "fail ConfigMap $NS/a: sluice-cleanup may not delete it")
	e.expectText(e.runSluice(3, classic, "plan", "-"), "cleanup controller has no permission to delete kind ConfigMap")

	e.grantCleanup(cleanupLabel, "", "configmaps")
	e.expectText(e.expectPlan(policy, filtered, "nextRun delete a"), "At the next run: delete ConfigMap $NS/a", "At the next run: delete 1")
	e.expectText(e.expectPlan(classic, filtered, "nextRun delete young"), "a resource filter hides ConfigMap $NS/filtered")
	e.expectText(e.runSluice(0, doomedPolicy("@yearly", `sluice.dev/dry-run: "true"`), "plan", "-", "--detailed-exit-code"), "At the next run: skip 2")
	e.expectText(e.runSluice(0, doomedPolicy("0 0 30 2 *", ""), "plan", "-", "--detailed-exit-code"), "the policy never runs")
	e.expectText(e.runSluice(1, policy, "apply", "-", "--cluster"), "$NS/ConfigMap/young failed", "pass: 2, fail: 1")

	e.apply(strings.Replace(policy, "@yearly", `* * * * * * *`, 1))
	e.awaitLeft("v1", "ConfigMap", "young")
	e.eventually(func() error { return exec.Command(commandLine(t), "status", "--kubeconfig", e.Kubeconfig).Run() })
	e.expectText(e.runSluice(0, "", "status"), "Cleanup: POLICY READY SCHEDULE", "$NS/doomed")
}
