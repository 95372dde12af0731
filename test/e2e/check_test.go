package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
  successEventActions: None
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
	want := []string{"ClusterPolicy " + e.ns + " true", "Policy signed false", "spec.rules[0].verifyImages[0].key", "[] [{successEventActions no equivalent} {Kyverno's flags not read, since it has no Deployment in this cluster}]"}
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

const generatedNativePolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: vpol-old, labels: {app.kubernetes.io/managed-by: kyverno}}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [services]}]}
  validations: [{expression: "true"}]`

// defaultRelease is shaped like Kyverno's chart with its default values, under another release name.
const defaultRelease = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eu-kyverno-admission-controller
  namespace: $NS
  labels: {app.kubernetes.io/part-of: eu-kyverno}
  annotations: {meta.helm.sh/release-name: eu}
spec:
  replicas: 3
  selector: {matchLabels: {app: kyverno}}
  template:
    metadata: {labels: {app: kyverno}}
    spec:
      serviceAccountName: engine
      containers:
        - name: kyverno
          image: kyverno
          args: [--enablePolicyException=false, "--omitEvents=PolicyApplied,PolicySkipped"]
          env: [{name: INIT_CONFIG, value: eu-kyverno}, {name: NO_PROXY, value: .svc}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: eu-kyverno, namespace: $NS}, data: {resourceFilters: "[Event,*,*]"}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "eu-kyverno:admission-controller", annotations: {meta.helm.sh/release-name: eu}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.kyverno.io/aggregate-to-admission-controller: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eu-kyverno:admission-controller:core
  labels: {rbac.kyverno.io/aggregate-to-admission-controller: "true"}
  annotations: {meta.helm.sh/release-name: eu}
rules:
  - {apiGroups: [kyverno.io, admissionregistration.k8s.io], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: ["*"]}
  - {apiGroups: [""], resources: [configmaps], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "eu-kyverno:admission-controller", annotations: {meta.helm.sh/release-name: eu}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "eu-kyverno:admission-controller"}
subjects: [{kind: ServiceAccount, name: engine, namespace: $NS}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: ordinary}
spec:
  rules:
    - name: labelled
      match: {any: [{resources: {kinds: [Pod, Lease, Secret]}}]}
      validate: {pattern: {metadata: {labels: {team: "?*"}}}}
    - name: defaults
      match: {any: [{resources: {kinds: [Namespace]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: "{{ request.name }}", name: defaults, synchronize: true, data: {data: {a: b}}}
---` + generatedNativePolicy

// extendedRelease adds rights in each way that users do, and the policies that need them.
const extendedRelease = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eu-kyverno:admission-controller:additional
  labels: {rbac.kyverno.io/aggregate-to-admission-controller: "true"}
  annotations: {meta.helm.sh/release-name: eu}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get, create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stays, labels: {rbac.kyverno.io/aggregate-to-admission-controller: "true"}}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: delete-jobs}
rules: [{apiGroups: [batch], resources: [jobs], verbs: [list, watch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: delete-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: delete-jobs}
subjects: [{kind: ServiceAccount, name: kyverno-cleanup-controller, namespace: $NS}]
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: old-jobs}
spec: {schedule: "0 0 1 1 *", match: {any: [{resources: {kinds: [Job]}}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: pull-secret}
spec:
  rules:
    - name: copy
      match: {any: [{resources: {kinds: [Namespace], names: [never]}}]}
      context:
        - {name: nodes, apiCall: {urlPath: /api/v1/nodes}}
        - {name: owner, apiCall: {service: {url: "https://owners.test/teams"}}}
      generate: {apiVersion: v1, kind: Secret, namespace: "{{ request.name }}", name: pull, clone: {namespace: $NS, name: pull}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: legacy, namespace: $NS}
spec:
  exceptions: [{policyName: ordinary, ruleNames: [labelled]}]
  match: {any: [{resources: {kinds: [Pod], names: [legacy]}}]}`

func TestCheckClusterSaysWhatBlocksAMove(t *testing.T) {
	e := newEnv(t)
	report := func(code int, args ...string) (r check.Report) {
		t.Helper()
		e.must(json.Unmarshal([]byte(e.runSluice(code, "", append([]string{"check", "--cluster", "-o", "json"}, args...)...)), &r))
		return r
	}
	e.apply(defaultRelease)
	// Sluice is installed in the first namespace, and not in the second.
	for _, namespace := range []string{"sluice", "elsewhere"} {
		if r := report(0, "--sluice-namespace", namespace); len(r.Rights) > 0 || fmt.Sprint(r.NativePolicies) != "[ValidatingAdmissionPolicy vpol-old]" {
			t.Errorf("%s: a default release gave the rights %v and the native policies %v", namespace, r.Rights, r.NativePolicies)
		}
	}

	e.apply(strings.Replace(defaultRelease, "--enablePolicyException=false", "--enablePolicyException, --webhookTimeout=15", 1) + "\n---" + extendedRelease)
	text := e.runSluice(1, "", "check", "--cluster")
	t.Log(text)
	e.expectText(text, "--webhook-timeout=15s", "kind: ClusterRole",
		"blocks: Sluice would refuse the calls to owners.test, by ClusterPolicy pull-secret",
		"blocks: Sluice would ignore the PolicyExceptions in $NS",
		"blocks: the account sluice would lack the right to create, get secrets, for ClusterPolicy ordinary, ClusterPolicy pull-secret",
		"blocks: the account sluice-cleanup would lack the right to delete, list jobs.batch, for ClusterCleanupPolicy old-jobs")
	if strings.Contains(text, "nodes") {
		t.Error("a right that outlives the release is listed")
	}

	// The roles that it prints resolve the rights.
	roles := e.apply(report(1).Roles)
	if r := report(1); len(r.Rights) > 0 || len(r.Blockers) != 2 {
		t.Errorf("with the roles applied, got the rights %v and the blockers %v", r.Rights, r.Blockers)
	}
	e.deleteAll(roles)

	// A release with the values that it prints resolves everything, and gives the same values again.
	values := e.runSluice(0, "", "check", "--cluster", "--values")
	e.expectText(values, "replicas: 3", "name: NO_PROXY", "--resource-filters=[Event,*,*]")
	file := filepath.Join(t.TempDir(), "values.yaml")
	e.must(os.WriteFile(file, []byte(values), 0o600))
	e.apply(e.helm("template", "sluice", chart, "--namespace", "sluice", "--values", file,
		"--show-only", "templates/deployment.yaml", "--show-only", "templates/extra-roles.yaml"))
	report(0)
	if diff := cmp.Diff(values, e.runSluice(0, "", "check", "--cluster", "--values")); diff != "" {
		t.Errorf("the values have changed:\n%s", diff)
	}
}
