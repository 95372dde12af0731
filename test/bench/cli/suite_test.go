//go:build linux

package cli_test

import (
	"io"
	"path/filepath"
	"testing"
)

const policies = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
    - name: r
      match: {any: [{resources: {kinds: [Pod]}}]}
      `

const testHead = `
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: large}
policies: [policy.yaml]
resources: [pods.yaml]
`

// BenchmarkTest reports the CPU time of sluice test with 10,000 named resources, as a multiple of that with 1,000.
func BenchmarkTest(b *testing.B) {
	program := build(b)
	pods := text{item: "---\n{apiVersion: v1, kind: Pod, metadata: {name: pod-%[1]d, namespace: team-%[1]d}, spec: {containers: [{name: a, image: a}]}}\n"}
	oneEntry := text{head: testHead + "results:\n- policy: p\n  rule: r\n  result: pass\n  resources:\n", item: "  - pod-%[1]d\n"}
	entries := func(fields, expected string) text {
		return text{head: testHead + fields + "\nresults:\n", item: "- {policy: p, rule: r, kind: Pod, resources: [pod-%[1]d], " + expected + "}\n"}
	}
	const validate = `validate: {pattern: {metadata: {name: "pod-*"}}}`
	for _, w := range []struct {
		name, rule  string
		test, extra text
		flags       []string
	}{
		{"one-entry", validate, oneEntry, text{}, nil},
		{"entries", validate, entries("", "result: pass"), text{}, nil},
		{"detailed", validate, oneEntry, text{}, []string{"--detailed-results"}},
		{"json", validate, oneEntry, text{}, []string{"--output-format=json"}},
		{"yaml", validate, oneEntry, text{}, []string{"--output-format=yaml"}},
		{"markdown", validate, oneEntry, text{}, []string{"--output-format=markdown"}},
		{"junit", validate, oneEntry, text{}, []string{"--output-format=junit"}},
		{
			"patched", `mutate: {patchStrategicMerge: {spec: {hostname: h}}}`, entries("", "result: pass, patchedResources: extra.yaml"),
			text{item: "---\n{apiVersion: v1, kind: Pod, metadata: {name: pod-%[1]d, namespace: team-%[1]d}, spec: {hostname: h, containers: [{name: a, image: a}]}}\n"}, nil,
		},
		{
			"generated", `generate: {apiVersion: v1, kind: ConfigMap, name: c, namespace: "{{ request.namespace }}", data: {data: {a: b}}}`,
			entries("", "result: pass, generatedResource: extra.yaml"),
			text{item: "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: team-%[1]d}, data: {a: b}}\n"}, nil,
		},
		{
			"values", `validate: {pattern: {metadata: {name: "{{ request.wanted }}"}}}`, entries("variables: extra.yaml", "result: pass"),
			text{head: "apiVersion: cli.kyverno.io/v1alpha1\nkind: Values\npolicies:\n- name: p\n  resources:\n", item: "  - {name: pod-%[1]d, values: {request.wanted: pod-%[1]d}}\n"}, nil,
		},
		{
			"exceptions", validate, entries("exceptions: [extra.yaml]", "result: skip"),
			text{item: "---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e-%[1]d}, spec: {exceptions: [{policyName: p, ruleNames: [r]}], " +
				"match: {any: [{resources: {kinds: [Pod], names: [pod-%[1]d]}}]}}}\n"}, nil,
		},
	} {
		b.Run(w.name, func(b *testing.B) {
			measure := func(n int) usage {
				dir := b.TempDir()
				for name, content := range map[string]text{"policy.yaml": {head: policies + w.rule}, "pods.yaml": pods, "kyverno-test.yaml": w.test, "extra.yaml": w.extra} {
					content.write(b, filepath.Join(dir, name), 0, n)
				}
				return run(b, io.Discard, program, append([]string{"test", "--strict", dir}, w.flags...)...)
			}
			for b.Loop() {
				small, large := measure(1000), measure(10_000)
				b.ReportMetric(large.cpu.Seconds(), "cpu-s")
				b.ReportMetric(large.cpu.Seconds()/small.cpu.Seconds(), "x-1000")
			}
		})
	}
}
