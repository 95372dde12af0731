package e2e

import (
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The webhook then fails closed for every write outside the exempt namespaces,
// questions to the API server included.
func TestSluiceStartsBehindItsOwnWebhookForEveryKind(t *testing.T) {
	e := newEnv(t)
	w := e.startWebhook()
	e.applyPolicy(forbidding("all", "*"))
	w.Kill()
	e.expectText(fmt.Sprint(e.tryForbidden(e.ns)), "failed calling webhook")
	e.expectText(fmt.Sprint(e.tryLease(e.ns)), "failed calling webhook")
	e.must(e.tryLease(corev1.NamespaceNodeLease))

	e.must(w.Start(e.ctx, "--connect-timeout=10s"))
	e.expectForbidden()
}

func (e *env) tryLease(namespace string) error {
	_, err := e.Client.CoordinationV1().Leases(namespace).Create(e.ctx,
		&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "forbidden"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func TestHeartbeatsAreJudgedIfNoFilterExemptsThem(t *testing.T) {
	e := newEnv(t)
	e.startWebhook("--resource-filters=")
	e.applyPolicy(forbidding("leases", "Lease"))
	e.expectText(fmt.Sprint(e.tryLease(corev1.NamespaceNodeLease)), "that name is forbidden")
}

// The API server refuses a request on which a match condition fails, without a call.
func TestAPolicysConditionsStayInItsNamespace(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	conditional := func(name, kind, expression string) string {
		return strings.NewReplacer("kind: ClusterPolicy", "kind: Policy", "metadata: {", "metadata: {namespace: "+e.ns+", ",
			"background: false", fmt.Sprintf("background: false\n  webhookConfiguration: {matchConditions: [{name: c, expression: %q}]}", expression),
		).Replace(forbidding(name, kind))
	}
	e.applyPolicy(conditional("failing", "*Role", "object.missing == 1"))
	named, dryRun := metav1.ObjectMeta{Name: "any"}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := e.Client.RbacV1().Roles(e.ns).Create(e.ctx, &rbacv1.Role{ObjectMeta: named}, dryRun)
	e.expectText(fmt.Sprint(err), "no such key: missing")
	_, err = e.Client.RbacV1().ClusterRoles().Create(e.ctx, &rbacv1.ClusterRole{ObjectMeta: named}, dryRun)
	e.must(err)

	e.applyPolicy(conditional("asking", "ConfigMap", "authorizer.requestResource.check('delete').allowed()"))
	e.expectForbidden()
	e.applyPolicy(conditional("prying", "Lease", "authorizer.requestResource.namespace('default').check('delete').allowed()"))
	e.expectText(fmt.Sprint(e.tryLease(e.ns)), "cannot ask about rights outside")
}

// The reviews of such a deletion have no name, which the exemption of the
// configurations' owner must not stumble over.
func TestDeletingACollectionOfClusterRolesIsJudged(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.applyPolicy(strings.Replace(forbidding("roles", "ClusterRole"), "names: [forbidden], operations: [CREATE]", "operations: [DELETE]", 1))
	deleteAll := func(name string) error {
		return e.Client.RbacV1().ClusterRoles().DeleteCollection(e.ctx,
			metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	}
	e.expectText(fmt.Sprint(deleteAll("sluice:granted")), "that name is forbidden")
	e.must(deleteAll("sluice:core"))
}
