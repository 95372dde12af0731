package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// writtenBy applies the first rule of a policy for a ConfigMap. It returns what would be written, and the messages.
func writtenBy(t *testing.T, policy, metadata string) (written, messages string) {
	t.Helper()
	e := engineWithSchemas(t, configMap(metadata, ""))
	set, request := compile(t, e, policy), review{object: configMap(metadata, "key: "+engine.TTLLabel)}.decode(t, e)
	rule := set.Programs()[0].Rules[0]
	if !rule.IsBackground() {
		response, err := e.Mutate(t.Context(), set, request)
		if err != nil {
			t.Fatal(err)
		}
		return string(response.Patch), describe(response.Results)
	}
	task := e.NewTask(t.Context(), set, rule, request)
	if rule.Type == engine.Generate {
		g := task.Generate()
		for _, generated := range g.Objects {
			written += fmt.Sprint(generated.Object)
		}
		return written, fmt.Sprint(g.Err)
	}
	targets, err := task.Targets()
	if err != nil || len(targets) != 1 {
		t.Fatalf("got the targets %v and %v", targets, err)
	}
	patched, result := task.Patch(targets[0])
	if patched != nil {
		written = fmt.Sprint(patched)
	}
	return written, result.Message
}

func TestOnlyClusterWidePoliciesSetTheTTL(t *testing.T) {
	const (
		computed = `metadata: {labels: {"{{ request.object.data.key }}": "0"}}`
		target   = `targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: cart}], `
		labelled = `labels: {cleanup.kyverno.io/ttl: 1w}, annotations: {cleanup.kyverno.io/propagation-policy: Orphan}`
	)
	classic := func(body string) string {
		return clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, ` + body + `}]`)
	}
	merging := func(patch string) string { return classic(`mutate: {patchStrategicMerge: {` + patch + `}}`) }
	removing := func(path string) string {
		return classic(`mutate: {patchesJson6902: '[{"op": "remove", "path": "/metadata/` + path + `"}]'}`)
	}
	inShop := strings.NewReplacer("kind: ClusterPolicy", "kind: Policy", "kind: MutatingPolicy", "kind: NamespacedMutatingPolicy",
		"kind: GeneratingPolicy", "kind: NamespacedGeneratingPolicy", "metadata: {name: p}", "metadata: {name: p, namespace: shop}")
	celPatch := patching(`JSONPatch{op: "add", path: "/metadata/labels", value: {"cleanup.kyverno.io/" + "ttl": "0"}}`)
	for name, c := range map[string]struct {
		policy, metadata string
		allowed          bool
	}{
		"a computed key":       {policy: merging(computed)},
		"a template":           {policy: merging(`spec: {claims: [{` + computed + `}]}`)},
		"a shorter time":       {policy: merging(computed), metadata: labelled},
		"the annotation":       {policy: merging(`metadata: {annotations: {cleanup.kyverno.io/propagation-policy: Foreground}}`)},
		"removing Orphan":      {policy: removing("annotations"), metadata: labelled},
		"a stored object":      {policy: classic(`mutate: {` + target + `patchStrategicMerge: {` + computed + `}}`)},
		"a generated object":   {policy: classic(`generate: {apiVersion: v1, kind: Secret, namespace: shop, name: x, data: {` + computed + `}}`)},
		"CEL":                  {policy: mutatingPolicy("configmaps", "", celPatch)},
		"CEL: a stored object": {policy: mutatingPolicy("configmaps", "evaluation: {admission: {enabled: false}, mutateExisting: {enabled: true}},", celPatch)},
		"CEL: generated":       {policy: generatingPolicy("CREATE", "", byTemplate(secretNamed("x", `"namespace": "shop", "labels": {"cleanup.kyverno.io/ttl": "0"}`)))},
		"another change":       {policy: merging(`metadata: {labels: {team: a}}`), metadata: labelled, allowed: true},
		"removing the label":   {policy: removing("labels"), metadata: labelled, allowed: true},
	} {
		t.Run(name, func(t *testing.T) {
			if written, messages := writtenBy(t, c.policy, c.metadata); written == "" {
				t.Errorf("the cluster-wide policy wrote nothing: %s", messages)
			}
			written, messages := writtenBy(t, inShop.Replace(c.policy), c.metadata)
			if refused := strings.Contains(messages, "cannot change cleanup.kyverno.io/"); refused == c.allowed || refused != (written == "") {
				t.Errorf("the namespaced policy wrote %q: %s", written, messages)
			}
		})
	}
}
