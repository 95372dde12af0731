package engine_test

import (
	"fmt"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

func TestExistingTriggersMatchAsACreationOrAnUpdate(t *testing.T) {
	const (
		generate = `generate: {generateExisting: true, apiVersion: v1, kind: Secret, namespace: shop, name: s, data: {type: Opaque}}`
		mutate   = `mutate: {mutateExistingOnPolicyUpdate: true, targets: [{apiVersion: v1, kind: Secret, namespace: shop, name: s}],
			patchStrategicMerge: {type: Opaque}}`
		generating = `kind: GeneratingPolicy, metadata: {name: p}, spec: {generate: [{expression: "generator.Apply('shop', [])"}],
			evaluation: {generateExisting: {enabled: true}, synchronize: {enabled: true}}`
		mutating = `kind: MutatingPolicy, metadata: {name: p}, spec: {evaluation: {mutateExisting: {enabled: true}},
			targetMatchConstraints: {expression: "resource.Get('v1', 'secrets', 'shop', 's')"},
			mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{type: 'Opaque'}"}}]`
	)
	classic := func(body, listed, excluded string) string {
		return clusterPolicy(fmt.Sprintf(`rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap], operations: [%s]}}]},
			exclude: {any: [{resources: {names: [cart], operations: [%s]}}]}, %s}]`, listed, excluded, body))
	}
	// The rule for Pods must lend its operations to no other rule.
	cel := func(body, listed, excluded string) string {
		return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, %[1]s, matchConstraints: {
			resourceRules: [{%[2]s, resources: [configmaps], operations: [%[3]s]}, {%[2]s, resources: [pods], operations: [UPDATE]}],
			excludeResourceRules: [{%[2]s, resources: [configmaps], resourceNames: [cart], operations: [%[4]s]}]}}}`,
			body, `apiGroups: [""], apiVersions: [v1]`, listed, excluded)
	}
	e := newEngine(t)
	request, err := engine.NewRequest(engine.Input{Object: object(t, configMap("", ""))})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		listed, excluded string
		want             bool
	}{
		{"CREATE, UPDATE", "DELETE", true},
		{"CREATE", "DELETE", true},
		{"UPDATE", "DELETE", true},
		{"DELETE", "CONNECT", false},
		{"CREATE, UPDATE", "UPDATE", true},
		{"CREATE, UPDATE", "CREATE, UPDATE", false},
		{"UPDATE", "UPDATE", false},
	} {
		for name, policy := range map[string]string{
			"generate":         classic(generate, c.listed, c.excluded),
			"mutate":           classic(mutate, c.listed, c.excluded),
			"GeneratingPolicy": cel(generating, c.listed, c.excluded),
			"MutatingPolicy":   cel(mutating, c.listed, c.excluded),
		} {
			set := compile(t, e, policy)
			got, err := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], request).Matches()
			if got != c.want || err != nil {
				t.Errorf("%s for %s, excluding %s: got %t, %v; want %t", name, c.listed, c.excluded, got, err, c.want)
			}
		}
	}
}
