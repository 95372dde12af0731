package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// celPolicy is a policy named p for ConfigMaps, with more fields of its
// matchConstraints and of its spec.
func celPolicy(kind, operations, constraints, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policies.kyverno.io/v1, kind: %sPolicy, metadata: {name: p}, spec: {%s, matchConstraints: "+
		"{resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [%s]}], %s}}}\n", kind, spec, operations, constraints)
}

func validating(expression string) string {
	return celPolicy("Validating", "'*'", "", fmt.Sprintf("validations: [{expression: %q}]", expression))
}

func mutating(key, spec string) string {
	return celPolicy("Mutating", "CREATE", "", spec+
		`mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/data/`+key+`', value: 'set'}]"}}]`)
}

func generating(operation, object string) string {
	return celPolicy("Generating", operation, "", `generate: [{expression: "generator.Apply('default', [`+object+`])"}]`)
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

func TestJudgeCELPolicies(t *testing.T) {
	const (
		inJSON     = "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {evaluation: {mode: JSON}, validations: [{expression: has(object.data)}]}}"
		existing   = "evaluation: {mutateExisting: {enabled: true}}, "
		onlySmall  = `matchConditions: [{name: small, expression: "object.data.size == 'small'"}], `
		fromSpare  = `targetMatchConstraints: {expression: "resource.Get('v1', 'configmaps', 'default', 'spare')"}, `
		copyShared = "resource.Get('v1', 'configmaps', 'default', 'shared')"
	)
	small := validating("object.data.size == 'small'")
	files := map[string]string{
		"resources.yaml": configMap("one", "size: small") + "\n---\n" + configMap("two", "size: big") + "\n---\n{apiVersion: v1, kind: Service, metadata: {name: front}}",
		"targets.yaml":   configMap("spare", "size: big"),
		"patched.yaml":   configMap("one", "size: small, a: set, b: set") + "\n---\n" + configMap("spare", "size: big, a: set"),
		"shared.yaml":    configMap("shared", "size: small"),
		"context.yaml":   "spec: {resources: [" + configMap("shared", "size: small") + "], images: [{image: 'app:1', config: {os: linux}}]}",
		"nameless.yaml":  "spec: {images: [{config: {}}]}",
		"good.json":      `{"data": 1}`,
		"bad.json":       `{"kind": "List", "items": [{"data": 1}]}`,
		"two.json":       "{}\n{}",
		"text.json":      "words",
	}
	for name, test := range map[string]struct{ policies, settings, result, rows, message string }{
		"the rule's name is ignored":  {policies: small, result: "rule: any, resources: [one, two], result: pass", rows: "one Pass Ok; two Fail Want pass, got fail"},
		"an update has an old object": {policies: validating("oldObject == object"), result: "resources: [one], operation: UPDATE, result: pass", rows: "one Pass Ok"},
		"a deletion has no object":    {policies: validating("object == null && oldObject.metadata.name == 'one'"), result: "resources: [one], operation: DELETE, result: pass", rows: "one Pass Ok"},
		"another kind is not found":   {policies: small, result: "resources: [front], result: skip", rows: "front Fail Not found", message: "does not match"},
		"a selector excludes": {
			policies: celPolicy("Validating", "CREATE", "objectSelector: {matchLabels: {a: b}}", "validations: [{expression: 'false'}]"),
			result:   "resources: [one], result: skip", rows: "one Pass Excluded",
		},
		"an invalid policy fails": {policies: validating("object."), result: "resources: [one], result: pass", rows: "one Fail Invalid Policy", message: "spec.validations[0].expression"},
		"a kind that Sluice lacks fails": {
			policies: celPolicy("Authorizing", "CREATE", "", "schedule: '@daily'"), result: "resources: [one], result: pass", rows: "one Fail Unsupported Policy",
		},
		"a Context answers lookups": {
			policies: validating(copyShared + ".data == object.data && image.GetMetadata('app:1').config.os == 'linux'"),
			settings: "context: context.yaml", result: "resources: [one], result: pass", rows: "one Pass Ok",
		},
		"an image needs its reference": {policies: small, settings: "context: nameless.yaml", result: "result: pass", rows: "Fail Not run", message: "nameless.yaml:1: spec.images[0].image: Required"},
		"a global entry has its projections": {
			policies: validating("globalContext.Get('g', '').first == 'a' && globalContext.Get('g', 'first') == 'a'"),
			settings: "globalContextEntries: [{name: g, data: [a], projections: [{name: first, path: '[0]'}]}]", result: "resources: [one], result: pass", rows: "one Pass Ok",
		},

		"a patch is that of all policies": {
			policies: mutating("a", "") + strings.Replace(mutating("b", ""), "name: p", "name: later", 1),
			result:   "resources: [one], patchedResources: patched.yaml, result: pass", rows: "one Pass Ok",
		},
		"a resource is not also a target": {policies: mutating("a", existing+onlySmall), result: "resources: [two], result: skip", rows: "two Pass Ok"},
		"a target is compared": {
			policies: mutating("a", existing+fromSpare), result: "resources: [spare], patchedResources: patched.yaml, result: pass", rows: "spare Pass Ok",
		},
		"a trigger's conditions skip": {policies: mutating("a", existing+fromSpare+onlySmall), result: "resources: [two], result: skip", rows: "two Pass Ok"},

		"a clone comes from the Context": {
			policies: generating("CREATE", copyShared), settings: "context: context.yaml", result: "resources: [one], generatedResource: shared.yaml, result: pass", rows: "shared Pass Ok",
		},
		"or from cloneSourceResource": {policies: generating("CREATE", copyShared), result: "resources: [one], cloneSourceResource: shared.yaml, result: pass", rows: "shared Pass Ok"},
		"a missing source errs":       {policies: generating("CREATE", copyShared), result: "resources: [one], result: error", rows: "one Pass Ok", message: "default/shared was not found"},
		"a failed generation errs":    {policies: generating("CREATE", "object.absent"), result: "resources: [one], result: error", rows: "one Pass Ok", message: "no such key: absent"},
		"a deletion generates":        {policies: generating("DELETE", "oldObject"), result: "resources: [one], operation: DELETE, result: pass", rows: "one Pass Ok"},

		"payloads go by their paths": {
			policies: inJSON, settings: "jsonPayloads: [good.json, bad.json]", result: "resources: [good.json, bad.json], result: pass",
			rows: "good.json Pass Ok; bad.json Fail Want pass, got fail",
		},
		"JSON mode judges resources too": {
			policies: inJSON, settings: "jsonPayload: good.json", result: "result: pass",
			rows: "one Pass Ok; two Pass Ok; front Fail Want pass, got fail; good.json Pass Ok",
		},
		"no other mode judges a payload": {policies: small, settings: "jsonPayload: good.json", result: "resources: [good.json], result: pass", rows: "good.json Fail Not found", message: "mode: JSON"},
		"a payload is one document":      {policies: inJSON, settings: "jsonPayload: two.json", result: "result: pass", rows: "Fail Not run", message: "this file has 2"},
		"a payload is not plain text":    {policies: inJSON, settings: "jsonPayload: text.json", result: "result: pass", rows: "Fail Not run", message: "an object or an array"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			files["policies.yaml"], files[DefaultFileName] = test.policies, shopTest(test.settings, "{policy: p, "+test.result+"}")
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			report := runAll(t, dir, Options{Strict: true})[0]
			if got := brief(report); got != test.rows || !strings.Contains(report.Rows[0].Message, test.message) {
				t.Errorf("want the rows %q and the message %q, got %+v", test.rows, test.message, report)
			}
		})
	}
}
