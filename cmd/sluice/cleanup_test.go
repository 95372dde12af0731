package main

import (
	"os"
	"strings"
	"testing"
)

func TestPoliciesThatDelete(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"cleanup.yaml": `{apiVersion: kyverno.io/v2beta1, kind: ClusterCleanupPolicy, metadata: {name: bare}, spec: {schedule: "@daily",
  match: {any: [{resources: {kinds: [Pod]}}]}, conditions: {all: [{key: "{{ target.metadata.name }}", operator: NotEquals, value: kept}]}}}`,
		"deleting.yaml": `{apiVersion: policies.kyverno.io/v1, kind: DeletingPolicy, metadata: {name: old}, spec: {schedule: "@daily",
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods]}]}, conditions: [{name: a, expression: "object.metadata.name != 'kept'"}]}}`,
		"exception.yaml": `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: all, namespace: default}, spec: {policyRefs: [{name: old, kind: DeletingPolicy}]}}`,
		"payload.json":   `{"metadata": {"name": "kept"}}`,
		"objects.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: gone}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: kept}}\n---\n" +
			"{apiVersion: v1, kind: Secret, metadata: {name: other}}",
		"kyverno-test.yaml": `{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, metadata: {name: t}, policies: [cleanup.yaml, deleting.yaml], resources: [objects.yaml], results: [
  {policy: bare, resources: [gone], result: pass}, {policy: bare, resources: [kept], result: fail}, {policy: bare, resources: [other], result: skip},
  {policy: old, resources: [gone], result: pass}, {policy: old, resources: [kept], result: fail}]}`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const stays, violation = " -> resource default/Pod/kept failed:\n1 - delete resource did not match\n", "Error: found 1 violation(s)\n"
	const spared = " failed:\n1 - delete resource is spared by policy exception: default/all\n"
	runCommandCases(t, map[string]commandCase{
		"a cleanup policy":  {args: applyArgs("cleanup.yaml -r objects.yaml -i"), stdout: "policy bare" + stays + applySummary(1, 1, 0, 0, 0), stderr: violation, code: 1},
		"a deleting policy": {args: applyArgs("deleting.yaml -r objects.yaml -i"), stdout: "policy old" + stays + applySummary(1, 1, 0, 0, 0), stderr: violation, code: 1},
		"an exception": {
			args: applyArgs("deleting.yaml -r objects.yaml -e exception.yaml -i"), stderr: "Error: found 2 violation(s)\n", code: 1,
			stdout: "policy old -> resource default/Pod/gone" + spared + "policy old -> resource default/Pod/kept" + spared + applySummary(0, 2, 0, 0, 0),
		},
		"a payload": {
			args: applyArgs("deleting.yaml --json payload.json -i"), stderr: violation, code: 1,
			stdout: "policy old -> resource payload.json failed:\n1 - delete json did not match\n" + applySummary(0, 1, 0, 0, 0),
		},
		"check": {args: []string{"check", "cleanup.yaml", "deleting.yaml"}, stdout: `supported    ClusterCleanupPolicy bare (cleanup.yaml:1)
supported    DeletingPolicy old (deleting.yaml:1)

supported: 2, unsupported: 0, unreadable: 0, warnings: 0, other documents: 0
`},
	})
	var out strings.Builder
	if code := run(t.Context(), "sluice", []string{"test", "."}, nil, &out, &out); code != 0 || !strings.Contains(out.String(), "5 tests passed and 0 tests failed") {
		t.Errorf("sluice test exited with %d:\n%s", code, &out)
	}
}
