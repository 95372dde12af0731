package check

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestAddedRightsAreToldByTheRulesOfTheirRole(t *testing.T) {
	released := map[string]string{releaseAnnotation: "eu"}
	kyverno := &release{deployments: map[handover.Role]*appsv1.Deployment{handover.Admission: {ObjectMeta: metav1.ObjectMeta{Annotations: released}}}}
	role := func(name string, annotations map[string]string, groups ...string) *rbacv1.ClusterRole {
		return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}, Rules: []rbacv1.PolicyRule{{APIGroups: groups}}}
	}
	basic := role("renamed", released, "", "kyverno.io")
	for name, test := range map[string]struct {
		controller     handover.Role
		role           *rbacv1.ClusterRole
		verb, resource string
		want           bool
	}{
		"the chart's role under any name":         {handover.Admission, basic, "update", "leases", false},
		"an extra role with a name like its":      {handover.Admission, role("eu:core", released, ""), "get", "secrets", true},
		"a role of the user's own":                {handover.Admission, role("mine", nil, "", "kyverno.io"), "get", "secrets", true},
		"a write that values put in a basic role": {handover.Background, basic, "create", "secrets", true},
		"the background controller's Events":      {handover.Background, basic, "delete", "events", false},
		"its reads":                               {handover.Background, basic, "list", "nodes", false},
	} {
		if got := kyverno.isAdded(test.controller, grant{permission{resource: test.resource, verb: test.verb}, test.role}); got != test.want {
			t.Errorf("%s: added is %t, want %t", name, got, test.want)
		}
	}
}
