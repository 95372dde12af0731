package e2e

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

func TestANamespacesAdminGainsNoRightThroughAPolicy(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: $NS},
  roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: tenant}]}`)
	e.awaitRight("tenant", authorizationv1.ResourceAttributes{Verb: "create", Group: kyvernov1.GroupName, Resource: "policies", Namespace: e.ns})
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = "tenant"
	tenant, err := dynamic.NewForConfig(config)
	e.must(err)
	submit := func(manifest string) string {
		policy := e.decode(manifest)[0]
		resource := policy.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(strings.TrimSuffix(policy.GetKind(), "y")) + "ies")
		_, err := tenant.Resource(resource).Namespace(e.ns).Create(e.ctx, policy, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return fmt.Sprint(err)
	}

	classic := func(kind, body string) string {
		return `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [` + kind + `]}}]}, ` + body + `}]}}`
	}
	cel := func(resource string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: NamespacedMutatingPolicy, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [` + resource + `]}]},
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[]"}}]}}`
	}
	grants := func(kind, data string) string {
		return classic("ConfigMap", `generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: `+kind+`, name: x, namespace: $NS, data: `+data+`}`)
	}
	const accepted, patch = "<nil>", `patchStrategicMerge: {metadata: {labels: {a: b}}}`
	raising := classic("ConfigMap", `mutate: {targets: [{apiVersion: v1, kind: ResourceQuota, namespace: $NS, name: quota}], `+patch+`}`)
	e.eventually(func() error { // the API server takes a moment to learn of the webhook
		if got := submit(raising); !strings.Contains(got, `spec.rules[0].mutate.targets[0]: Forbidden: the policy's author may not update resourcequotas "quota"`) {
			return fmt.Errorf("a policy that patches a quota gave %s", got)
		}
		return nil
	})
	for policy, want := range map[string]string{
		classic("Pod", `mutate: {`+patch+`}`): accepted,
		classic("Pod, Secret, Service", `validate: {pattern: {metadata: {name: "?*"}}},
  context: [{name: v, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/pods"}}]`): accepted,
		cel("pods"): accepted,
		grants("RoleBinding", `{roleRef: {kind: ClusterRole, name: edit}}`): accepted,
		classic("LimitRange", `mutate: {`+patch+`}`):                        "may not create, update limitranges",
		cel("resourcequotas"): "may not create, update resourcequotas",
		grants("Role", `{rules: [{apiGroups: [""], resources: [resourcequotas], verbs: [delete]}]}`): "may not delete resourcequotas",
		grants("RoleBinding", `{roleRef: {kind: ClusterRole, name: "sluice:default-writes"}}`):       "the RoleBinding would grant that right",
	} {
		e.expectText(submit(policy), want)
	}
}

func TestPlanConfinesTenantsExceptions(t *testing.T) {
	e := newEnv(t)
	e.putValue("in-a", "x")
	const files = `
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [in-a], operations: [CREATE]}]
  validations: [{expression: "false"}]
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: prying, namespace: $NS}
spec:
  policyRefs: [{kind: ValidatingPolicy, name: $NS}]
  matchConditions: [{name: c, expression: "resource.Get('v1', 'configmaps', 'default', 'none') == null"}]
`
	policy, exception, _ := strings.Cut(files, "---")
	const refused = `cannot reach ConfigMap in namespace "default"`
	e.runSluice(0, files, "plan", "-", "--exception-namespace", e.ns)
	e.expectText(e.runSluice(1, files, "plan", "-", "--exception-namespace", "*"), refused)
	e.apply(exception)
	e.expectText(e.runSluice(1, policy, "plan", "-", "--exception-namespace", "*"), refused)
}
