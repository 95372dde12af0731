package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestApplyClusterReadsAndNeverWrites(t *testing.T) {
	e := newEnv(t)
	binary := commandLine(t)
	e.apply(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: small, namespace: $NS}, data: {size: s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: large, namespace: $NS}, data: {size: l}}
`)
	const policy = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: sizes}
spec:
  rules:
    - name: like-small
      match: {any: [{resources: {kinds: [ConfigMap, Namespace]}}]}
      context: [{name: model, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/configmaps/small"}}]
      validate: {pattern: {data: {size: "{{ model.data.size }}"}}}
    - name: writes
      match: {any: [{resources: {kinds: [ConfigMap], names: [large]}}]}
      context:
        - name: made
          apiCall:
            method: POST
            urlPath: "/api/v1/namespaces/{{ request.namespace }}/configmaps"
            data: [{key: metadata, value: {name: made}}]
      validate: {pattern: {metadata: {name: "{{ made.metadata.name }}"}}}
`
	for _, c := range []struct {
		flags []string
		code  int
		want  []string
	}{
		{nil, 1, []string{"to 2 resource(s)", "/ConfigMap/large failed:", "could write to the cluster", "pass: 1, fail: 1, warn: 0, error: 1"}},
		{[]string{"-r", "small"}, 0, []string{"pass: 1, fail: 0, warn: 0, error: 0"}},
		{[]string{"-r", "made"}, 1, []string{`found no resource named "made"`}},
	} {
		apply := exec.Command(binary, append([]string{"apply", "-", "--cluster", "--kubeconfig", e.Kubeconfig, "-n", e.ns}, c.flags...)...)
		apply.Stdin = strings.NewReader(policy)
		out, err := apply.CombinedOutput()
		for _, want := range c.want {
			if apply.ProcessState.ExitCode() != c.code || !strings.Contains(string(out), want) {
				t.Errorf("%v: want %q and exit code %d, got %v:\n%s", c.flags, want, c.code, err, out)
			}
		}
	}
}
