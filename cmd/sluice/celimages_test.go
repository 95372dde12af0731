package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice.dev/sluice/test/fakeregistry"
)

func TestApplyImageValidatingPolicy(t *testing.T) {
	registry := fakeregistry.Start(t, fakeregistry.Options{})
	image := registry.Host + "/app:v1"
	pinned := image + "@" + registry.Push(t, "app:v1")
	policy := func(more string) string {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		text := `{apiVersion: policies.kyverno.io/v1, kind: ImageValidatingPolicy, metadata: {name: p}, spec: {` + more + `
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
			attestors: [], validationConfigurations: {required: false}}}`
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n\t\t\t", " ")), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	pod := func(image string) string {
		return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  namespace: shop\nspec:\n  containers:\n  - image: " + image + "\n    name: a\n"
	}
	runCommandCases(t, map[string]commandCase{
		"a pinned resource is printed once": {
			args: []string{"apply", policy(""), "-r", "-", "-i"}, stdin: pod(image),
			stdout: pod(pinned) + "---\n\nMutation:\nMutation has been applied successfully.\n" + applySummary(1, 0, 0, 0, 0),
		},
		"a resource that has digests is not printed": {
			args: []string{"apply", policy(""), "-r", "-", "-i"}, stdin: pod(pinned), stdout: applySummary(1, 0, 0, 0, 0),
		},
		"a payload": {
			args:  []string{"apply", policy(`evaluation: {mode: JSON}, images: [{name: own, expression: "[object.image]"}],`), "--json", "-", "-i"},
			stdin: `{"image": "` + pinned + `"}`, stdout: applySummary(1, 0, 0, 0, 0),
		},
	})
}
