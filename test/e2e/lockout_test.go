package e2e

import (
	"fmt"
	"strings"
	"testing"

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

	e.must(w.Start(e.ctx, "--connect-timeout=10s"))
	e.expectForbidden()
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
