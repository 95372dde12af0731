package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// validatingPolicy returns a policy for the test's namespace, with more of its spec.
func validatingPolicy(version, kind, name, resource, more string) string {
	metadata := "name: " + name
	if kind == policiesv1.NamespacedValidatingPolicyKind {
		metadata += ", namespace: $NS"
	}
	return fmt.Sprintf(`
apiVersion: policies.kyverno.io/%s
kind: %s
metadata: {%s}
spec: {
  matchConstraints: {
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]},
  %s}
`, version, kind, metadata, resource, more)
}

const forbiddenName = `validations: [{expression: "object.metadata.name != 'forbidden'", message: not that name}]`

// expectError returns nil if err holds want, or if neither is set.
func expectError(err error, want string) error {
	if got := fmt.Sprint(err); want == "" && err != nil || !strings.Contains(got, want) {
		return fmt.Errorf("got the error %q, want %q", got, want)
	}
	return nil
}

// awaitCELStatus waits until describe gives want for the status of a manifest's policy.
func (e *env) awaitCELStatus(manifest, want string, describe func(*policiesv1.AutogenPolicyStatus) string) {
	e.t.Helper()
	e.eventually(func() error {
		status, _, err := e.CELStatus(e.ctx, e.decode(manifest)[0])
		if err != nil {
			return err
		}
		if got := describe(status); got != want {
			return fmt.Errorf("the status is %q, want %q", got, want)
		}
		return nil
	})
}

func describeConditions(status *policiesv1.AutogenPolicyStatus) string {
	text := fmt.Sprint(status.ConditionStatus.Ready != nil && *status.ConditionStatus.Ready)
	for _, name := range []string{policiesv1.ConditionWebhookConfigured, policiesv1.ConditionRBACPermissionsGranted} {
		if condition := meta.FindStatusCondition(status.ConditionStatus.Conditions, name); condition != nil {
			gist, _, _ := strings.Cut(condition.Message, ":")
			text += " | " + gist
		}
	}
	return text
}

func TestValidatingPoliciesJudgeOnceReady(t *testing.T) {
	e := newEnv(t)
	broken := validatingPolicy("v1", "ValidatingPolicy", "broken", "configmaps", `validations: [{expression: "1 +"}]`)
	stored := e.apply(broken)
	webhook := e.startWebhook("--status-interval=100ms", "--exception-namespace", e.ns)
	e.awaitCELStatus(broken, "false | Policy is not configured in the webhook", describeConditions)
	e.eventually(func() error {
		return expectError(e.tryForbidden(e.ns), "Policy broken error: the rule does not compile")
	})
	e.deleteAll(stored)
	e.eventually(func() error { return e.tryForbidden(e.ns) })

	var policy string
	for _, version := range []string{"v1alpha1", "v1beta1", "v1"} {
		policy = validatingPolicy(version, "ValidatingPolicy", "names", "configmaps", strings.Replace(forbiddenName, "not that name", version, 1))
		e.applyPolicy(policy)
		e.must(expectError(e.tryForbidden(e.ns), `webhook "vpol.validate.sluice.svc-fail" denied the request: Policy names failed: `+version))
		_, err := e.tryApply(strings.ReplaceAll(strings.Replace(broken, "/v1", "/"+version, 1), "broken", "refused"))
		e.must(expectError(err, "spec.validations[0].expression"))
	}
	e.awaitCELStatus(policy, "true | Webhook configured. | Policy is ready for reporting.", describeConditions)

	e.putValue("allowed", "1")
	_, err := e.tryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: forbidden, namespace: $NS}}")
	e.must(expectError(err, "Policy names failed"))
	e.awaitCELStatus(policy, "1 1 1", func(s *policiesv1.AutogenPolicyStatus) string {
		return fmt.Sprint(s.RulesAppliedCount, s.ViolationCount, s.ResourcesBlockedCount)
	})
	e.awaitSamples(webhook, map[string]string{"sluice_policy_results_total policy_kind=ValidatingPolicy source=admission result=fail": "1"})

	exception := e.apply(`
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: all, namespace: $NS}
spec: {policyRefs: [{kind: ValidatingPolicy, name: names}]}`)
	e.eventually(func() error { return e.tryForbidden(e.ns) })
	e.deleteAll(exception)

	// What the policy does not select does not depend on Sluice.
	webhook.Kill()
	e.must(expectError(e.tryForbidden(e.ns), "failed calling webhook"))
	e.must(e.tryForbidden(e.namespace(nil)))
}

func TestATenantsConditionsStayInItsNamespace(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(`
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata: {name: erring, namespace: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: ["*"]}]
  matchConditions: [{name: missing, expression: "object.data.missing == 'x'"}]
  validations: [{expression: "true"}]`)
	e.must(expectError(e.tryForbidden(e.ns), "resulted in error: no such key"))
	e.must(e.tryForbidden(e.namespace(nil)))
}

func TestMissingRightsShowInStatusAndStopNoEnforcement(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	policy := validatingPolicy("v1", "NamespacedValidatingPolicy", "secrets", "secrets", forbiddenName)
	e.applyPolicy(policy)
	e.awaitCELStatus(policy, "false | Webhook configured. | Policy is not ready for reporting, missing permissions", describeConditions)
	_, err := e.tryApply("{apiVersion: v1, kind: Secret, metadata: {name: forbidden, namespace: $NS}}")
	e.must(expectError(err, `"nvpol.validate.sluice.svc-fail" denied`))
	e.grant("", "secrets")
	e.awaitCELStatus(policy, "true | Webhook configured. | Policy is ready for reporting.", describeConditions)
}

func TestACELPolicyHasOneResultForAnObject(t *testing.T) {
	e := newEnv(t)
	e.putValue("stored", "1")
	e.startWebhook("--exception-namespace", e.ns, "--scan-delay=10ms", "--report-delay=50ms", "--status-interval=100ms")
	await := func(want ...string) {
		t.Helper()
		e.eventually(func() error {
			var got []string
			for _, report := range e.storedReports() {
				for _, r := range report.Results {
					got = append(got, fmt.Sprintf("%s %s [%s] %s: %s", report.Scope.Name, r.Source, r.Rule, r.Result, strings.ReplaceAll(r.Message, e.ns, "NS")))
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				return fmt.Errorf("the results are %q, want %q", got, want)
			}
			return nil
		})
	}
	const audit = `validationActions: [Audit], validations: [{expression: "false", message: never}]`
	e.applyPolicy(validatingPolicy("v1", "ValidatingPolicy", "audit", "configmaps", audit))
	await("stored SluiceValidatingPolicy [] fail: never")

	e.apply(`
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: all, namespace: $NS}
spec: {policyRefs: [{kind: ValidatingPolicy, name: audit}]}`)
	await("stored SluiceValidatingPolicy [exception] skip: rule is skipped due to policy exception: NS/all")

	e.applyPolicy(validatingPolicy("v1", "ValidatingPolicy", "audit", "services", audit))
	await()

	const mutating = `
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: label, namespace: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/data/team', value: 'shop'}]"}`
	e.applyPolicy(mutating)
	await("stored SluiceMutatingPolicy [] fail: mutation is not applied")
	e.putValue("stored", "2")
	await("stored SluiceMutatingPolicy [] pass: success")

	// A pass that changes nothing is no mutation.
	e.putValue("stored", "3")
	e.awaitCELStatus(mutating, "2 1", func(s *policiesv1.AutogenPolicyStatus) string {
		return fmt.Sprint(s.RulesAppliedCount, s.ResourcesMutatedCount)
	})
}

func TestTheCELKindsNeedNoCRD(t *testing.T) {
	e := newEnv(t)
	definitions := e.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "")
	crd, err := definitions.Get(e.ctx, "validatingpolicies."+policiesv1.GroupName, metav1.GetOptions{})
	e.must(err)
	crd.SetResourceVersion("")
	e.must(definitions.Delete(e.ctx, crd.GetName(), metav1.DeleteOptions{}))
	restore := sync.OnceFunc(func() {
		e.eventually(func() error {
			_, err := definitions.Create(e.ctx, crd, metav1.CreateOptions{})
			return err
		})
	})
	defer restore()

	e.startWebhook()
	e.applyPolicy(forbidding("other", "Service"))

	restore()
	policy := validatingPolicy("v1", "ValidatingPolicy", "late", "configmaps", forbiddenName)
	e.eventually(func() error {
		_, err := e.tryApply(policy)
		return err
	})
	e.applyPolicy(policy)
	e.must(expectError(e.tryForbidden(e.ns), "Policy late failed"))
}

func TestScansCoverWhatAdmissionFilters(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--scan-delay=10ms", "--resource-filters=[ConfigMap,*,*]")
	e.applyPolicy(validatingPolicy("v1", "ValidatingPolicy", "names", "configmaps", forbiddenName))
	e.putValue("forbidden", "1")
	e.awaitReported("forbidden: =fail")
}
