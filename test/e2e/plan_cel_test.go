package e2e

import (
	"strings"
	"testing"
)

func TestPlanAndInventoryCoverTheCELKinds(t *testing.T) {
	e := newEnv(t)
	e.putValue("in-a", "x,y")
	e.startWebhook()

	first := generatingPolicy(synchronizing+", "+backfilling, fanOutEntry)
	e.expectPlan(first, nil, "now create out-x", "now create out-y")
	e.applyPolicy(first)
	e.awaitInventory("x=Applied", "y=Applied")
	e.expectText(e.runSluice(0, first, "plan", "-", "--detailed-exit-code"), "would not change")
	e.expectText(e.runSluice(0, "", "inventory", "--policy", e.ns), "GeneratingPolicy $NS ConfigMap $NS/in-a generate ConfigMap $NS/out-x Applied Present")
	e.expectPlan(strings.Replace(first, `object.data.v.split(",")`, `["y", "z"]`, 1), nil, "now prune out-x", "now create out-z")
	e.expectPlan(first, []string{"--delete"}, "now prune out-x", "now prune out-y")

	const head = `
apiVersion: policies.kyverno.io/v1beta1
metadata: {name: other, namespace: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [in-a], operations: [CREATE, UPDATE]}]
`
	validates := head + "  validations: [{expression: object.data.v == 'x'}]\nkind: NamespacedValidatingPolicy"
	e.expectPlan(validates, nil, "violates in-a")
	e.expectText(e.runSluice(1, validates, "apply", "-", "--cluster", "-n", e.ns), "resource $NS/ConfigMap/in-a failed", "pass: 0, fail: 1")
	e.expectPlan(head+`  evaluation: {mutateExisting: {enabled: true}}
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {"seen": "yes"}}'}}]
kind: NamespacedMutatingPolicy`, nil, "now patch in-a")
}
