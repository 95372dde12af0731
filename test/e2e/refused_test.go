package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A managed cluster may have a warden that refuses webhooks for every resource.
func TestARefusedWebhookKeepsNoOtherPolicyOut(t *testing.T) {
	e := newEnv(t)
	warden := e.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: warden}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [validatingwebhookconfigurations]}]
  validations:
    - expression: "object.metadata.name != 'probe' && object.?webhooks.orValue([]).all(w, w.rules.all(r, !('*' in r.resources)))"
      message: no wildcards
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: warden}
spec: {policyName: warden, validationActions: [Deny]}
`)
	e.eventually(func() error {
		_, err := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(e.ctx,
			&registrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errors.New("the warden is not in force")
		}
		return nil
	})
	e.startWebhook()
	e.apply(forbidding("everything", "*"))
	e.eventually(func() error {
		policy, err := e.Policy(e.ctx, "", "everything")
		if err != nil {
			return err
		}
		if ready := meta.FindStatusCondition(policy.Status.Conditions, "Ready"); ready == nil || !strings.Contains(ready.Message, "no wildcards") {
			return fmt.Errorf("the condition is %+v", ready)
		}
		return nil
	})
	e.applyPolicy(forbidding("later", "ConfigMap"))
	e.expectForbidden()

	e.deleteAll(warden)
	e.must(e.AwaitReady(e.ctx, "", "everything"))
}

func TestAnOutageBlocksOnlyTheNamespaceOfAPolicy(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(forbidding("leases", "Lease"))
	e.applyPolicy(strings.NewReplacer("kind: ClusterPolicy", "kind: Policy", "metadata: {", "metadata: {namespace: $NS, ").Replace(forbidding("own", "ConfigMap")))
	other := e.namespace(nil)
	e.expectForbidden()
	for _, namespace := range []string{e.ns, other} {
		e.expectText(fmt.Sprint(e.tryLease(namespace)), "that name is forbidden")
	}

	w.Kill()
	e.expectText(fmt.Sprint(e.tryForbidden(e.ns)), "failed calling webhook")
	e.must(e.tryForbidden(other))
}
