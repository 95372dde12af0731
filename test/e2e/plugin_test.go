package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestKubectlPlugin(t *testing.T) {
	e := newEnv(t)
	dir := t.TempDir()
	for _, name := range []string{"kubectl-sluice", "kubectl_complete-sluice"} {
		e.must(os.Symlink(commandLine(t), filepath.Join(dir, name)))
	}
	e.apply(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules: [{name: r, match: {any: [{resources: {kinds: [Pod], namespaces: [$NS]}}]}, validate: {deny: {}}}]`)

	for line, wants := range map[string][]string{
		"sluice check --help":        {"Usage:\n  kubectl sluice check", "\n  kubectl sluice check policies/", "| kubectl sluice check -"},
		"sluice check --fast":        {"see kubectl sluice check --help"},
		"sluice status":              {e.ns},
		"__complete sluice check --": {"--cluster"},
	} {
		cmd := exec.CommandContext(e.ctx, e.KubectlPath(), strings.Fields(line)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "PATH="+dir, "KUBECONFIG="+e.Kubeconfig, "KUBECACHEDIR="+dir)
		out, err := cmd.CombinedOutput()
		for _, want := range wants {
			if !strings.Contains(string(out), want) {
				t.Errorf("kubectl %s (%v) does not print %q:\n%s", line, err, want, out)
			}
		}
	}
}
