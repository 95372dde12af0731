package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/internal/cli/check"
)

func TestCheckClusterGivesVerdictsAndWorkingFlags(t *testing.T) {
	e := newEnv(t)
	binary := commandLine(t)
	e.apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, namespace: $NS}
data:
  resourceFilters: "[Event,*,*] [ConfigMap,$NS,filtered-*]"
  excludeGroups: system:nodes
  excludeUsernames: "!ci"
  excludeRoles: ci:runner
  excludeClusterRoles: deployer
  defaultRegistry: mirror.test
  generateSuccessEvents: "true"
  maxContextSize: 32Mi
  webhookAnnotations: '{"a": "b"}'
  matchConditions: '[{"name": "n", "expression": "request.name != \"unsent\""}]'
  webhooks: >-
    {"namespaceSelector": {"matchExpressions": [
      {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]},
      {"key": "skip", "operator": "DoesNotExist"}]},
    "objectSelector": {"matchExpressions": [{"key": "judge", "operator": "NotIn", "values": ["never"]}]}}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: signed, namespace: $NS}
spec:
  rules:
    - name: signed
      match: {any: [{resources: {kinds: [Pod]}}]}
      verifyImages: [{imageReferences: ["*"], mutateDigest: false, key: "awskms:///key"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: $NS}
spec:
  rules:
    - name: no-configmaps
      match: {any: [{resources: {kinds: [ConfigMap], namespaces: [$NS], operations: [CREATE]}}]}
      validate: {failureAction: Enforce, message: No ConfigMaps here., deny: {}}
`)

	command := exec.Command(binary, "check", "--cluster", "--kubeconfig", e.Kubeconfig, "--kyverno-configmap", e.ns+"/kyverno", "-o", "json")
	out, err := command.CombinedOutput()
	var report check.Report
	if command.ProcessState.ExitCode() != 1 || json.Unmarshal(out, &report) != nil {
		t.Fatalf("want a report and exit code 1, got %v:\n%s", err, out)
	}
	var got []string
	for _, o := range report.Objects {
		got = append(got, fmt.Sprint(o.Kind, " ", o.Name, " ", o.Supported))
		for _, fault := range o.Errors {
			got = append(got, fault.Field)
		}
	}
	got = append(got, fmt.Sprint(report.Unreadable, report.Settings.Notes))
	want := []string{"ClusterPolicy " + e.ns + " true", "Policy signed false", "spec.rules[0].verifyImages[0].key", "[] [{webhookAnnotations no equivalent}]"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}

	e.deleteAll(e.decode("apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: signed, namespace: $NS}"))
	e.startWebhook(report.Settings.Flags...)
	e.must(e.AwaitReady(e.ctx, "", e.ns))
	create := func(metadata string) error {
		_, err := e.tryApply("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: $NS, " + metadata + "}")
		return err
	}
	if err := create("name: plain"); err == nil || !strings.Contains(err.Error(), "No ConfigMaps here.") {
		t.Errorf("got %v, want the policy's denial", err)
	}
	for _, exempt := range []string{"name: filtered-1", "name: unsent", "name: labelled, labels: {judge: never}"} {
		if err := create(exempt); err != nil {
			t.Errorf("%s: %v", exempt, err)
		}
	}
}
