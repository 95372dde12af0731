package filter

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// served lists kinds by group/Kind with the subresources that reach admission, and
// those of its requests that the default filters exempt. "-" is the object itself.
// It has every built-in kind with a subresource or a filter.
var served = []struct {
	kind, subresources, exempt string
	clusterWide                bool
}{
	{kind: "/Pod", subresources: "attach binding ephemeralcontainers eviction exec portforward proxy resize status", exempt: "binding"},
	{kind: "/Binding", exempt: "-"},
	{kind: "/ConfigMap"},
	{kind: "/Event", exempt: "-"},
	{kind: "/Namespace", subresources: "finalize status", clusterWide: true},
	{kind: "/Node", subresources: "proxy status", exempt: "- proxy status", clusterWide: true},
	{kind: "/PersistentVolume", subresources: "status", clusterWide: true},
	{kind: "/PersistentVolumeClaim", subresources: "status"},
	{kind: "/ReplicationController", subresources: "scale status"},
	{kind: "/ResourceQuota", subresources: "status"},
	{kind: "/Secret"},
	{kind: "/Service", subresources: "proxy status"},
	{kind: "/ServiceAccount", subresources: "token"},
	{kind: "admissionregistration.k8s.io/ValidatingAdmissionPolicy", subresources: "status", clusterWide: true},
	{kind: "apiextensions.k8s.io/CustomResourceDefinition", subresources: "status", clusterWide: true},
	{kind: "apiregistration.k8s.io/APIService", subresources: "status", exempt: "- status", clusterWide: true},
	{kind: "apps/DaemonSet", subresources: "status"},
	{kind: "apps/Deployment", subresources: "scale status"},
	{kind: "apps/ReplicaSet", subresources: "scale status", exempt: "status"},
	{kind: "apps/StatefulSet", subresources: "scale status"},
	{kind: "authentication.k8s.io/SelfSubjectReview", clusterWide: true},
	{kind: "authentication.k8s.io/TokenReview", exempt: "-", clusterWide: true},
	{kind: "authorization.k8s.io/LocalSubjectAccessReview"},
	{kind: "authorization.k8s.io/SelfSubjectAccessReview", exempt: "-", clusterWide: true},
	{kind: "authorization.k8s.io/SelfSubjectRulesReview", clusterWide: true},
	{kind: "authorization.k8s.io/SubjectAccessReview", exempt: "-", clusterWide: true},
	{kind: "autoscaling/HorizontalPodAutoscaler", subresources: "status"},
	{kind: "batch/CronJob", subresources: "status"},
	{kind: "batch/Job", subresources: "status"},
	{kind: "certificates.k8s.io/CertificateSigningRequest", subresources: "approval status", clusterWide: true},
	{kind: "certificates.k8s.io/PodCertificateRequest", subresources: "status"},
	{kind: "coordination.k8s.io/Lease"},
	{kind: "events.k8s.io/Event", exempt: "-"},
	{kind: "flowcontrol.apiserver.k8s.io/FlowSchema", subresources: "status", clusterWide: true},
	{kind: "flowcontrol.apiserver.k8s.io/PriorityLevelConfiguration", subresources: "status", clusterWide: true},
	{kind: "internal.apiserver.k8s.io/StorageVersion", subresources: "status", clusterWide: true},
	{kind: "networking.k8s.io/Ingress", subresources: "status"},
	{kind: "networking.k8s.io/ServiceCIDR", subresources: "status", clusterWide: true},
	{kind: "policy/PodDisruptionBudget", subresources: "status"},
	{kind: "rbac.authorization.k8s.io/RoleBinding"},
	{kind: "resource.k8s.io/DeviceTaintRule", subresources: "status", clusterWide: true},
	{kind: "resource.k8s.io/ResourceClaim", subresources: "status"},
	{kind: "resource.k8s.io/ResourcePoolStatusRequest", subresources: "status", clusterWide: true},
	{kind: "scheduling.k8s.io/PodGroup", subresources: "status"},
	{kind: "storage.k8s.io/VolumeAttachment", subresources: "status", clusterWide: true},
	{kind: "storagemigration.k8s.io/StorageVersionMigration", subresources: "status", clusterWide: true},

	{kind: "reports.kyverno.io/ClusterEphemeralReport", exempt: "-", clusterWide: true},
	{kind: "reports.kyverno.io/EphemeralReport", exempt: "-"},
	{kind: "sluice.dev/UpdateRequest", exempt: "-"},

	// These custom kinds only share a name with an exempt one.
	{kind: "example.com/APIService", subresources: "status"},
	{kind: "example.com/Binding", subresources: "status"},
	{kind: "example.com/Event"},
	{kind: "example.com/Node", subresources: "scale status"},
	{kind: "example.com/ReplicaSet", subresources: "scale status"},
	{kind: "example.com/TokenReview"},
}

// exempts asks f about an update. kind is group/Kind, and metadata is JSON.
func exempts(t *testing.T, f *Filter, kind, subresource, namespace, metadata, user, group string) bool {
	t.Helper()
	apiGroup, name, _ := strings.Cut(kind, "/")
	request, err := engine.New(nil, engine.Options{}).DecodeReview(fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
		"request":{"uid":"1","operation":"UPDATE","kind":{"group":%[1]q,"version":"v1","kind":%[2]q},
		"resource":{"group":%[1]q,"version":"v1","resource":%[2]q},"subResource":%[3]q,"namespace":%[4]q,"name":"web",
		"object":{"metadata":%[5]s},"userInfo":{"username":%[6]q,"groups":[%[7]q]}}}`,
		apiGroup, name, subresource, namespace, metadata, user, group))
	if err != nil {
		t.Fatal(err)
	}
	exempt, err := f.Exempts(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return exempt
}

func TestWhatTheDefaultsExempt(t *testing.T) {
	f, err := newFilter()
	if err != nil {
		t.Fatal(err)
	}
	// The value says whether everything in the namespace, or by the requester, is exempt.
	namespaces := map[string]bool{
		"shop": false, "default": false, "kube-systems": false,
		"kube-system": true, "kube-public": true, "kube-node-lease": true, "sluice": true,
	}
	requesters := map[[2]string]bool{
		{"ana", "system:authenticated"}:                                                false,
		{"root", "system:masters"}:                                                     false,
		{"system:serviceaccount:shop:default", "system:serviceaccounts"}:               false,
		{"system:serviceaccount:kube-system:job-controller", "system:serviceaccounts"}: false,
		{"system:node:n1", "system:nodes"}:                                             true,
	}
	for _, row := range served {
		for _, subresource := range strings.Fields("- " + row.subresources) {
			filtered := slices.Contains(strings.Fields(row.exempt), subresource)
			for namespace, exemptNamespace := range namespaces {
				if row.clusterWide {
					namespace, exemptNamespace = "", false
				}
				for requester, excluded := range requesters {
					got := exempts(t, f, row.kind, strings.TrimPrefix(subresource, "-"), namespace, "{}", requester[0], requester[1])
					if want := filtered || exemptNamespace || excluded; got != want {
						t.Errorf("%s/%s in %q by %s: exempt is %v, want %v", row.kind, subresource, namespace, requester[0], got, want)
					}
				}
			}
		}
	}
}

func TestReplicaSetsOfDeployments(t *testing.T) {
	const (
		controller = "system:serviceaccount:kube-system:deployment-controller"
		owned      = `{"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","controller":true}]}`
	)
	for name, test := range map[string]struct {
		flags, metadata, user, group string
		want                         bool
	}{
		"the controller's account is exempt":        {"", owned, controller, "", true},
		"the controller manager is exempt":          {"", owned, "system:kube-controller-manager", "", true},
		"a controller run as a superuser is exempt": {"", owned, "root", "system:masters", true},
		"a user who claims an owner is judged":      {"", owned, "ana", "dev", false},
		"a tenant's account is judged":              {"", owned, "system:serviceaccount:shop:deployment-controller", "", false},
		"a ReplicaSet without an owner is judged":   {"", "{}", "root", "system:masters", false},
		"another kind's ReplicaSet is judged":       {"", strings.Replace(owned, "apps/", "example.com/", 1), controller, "", false},
		"the flag has the controller judged":        {"--exclude-deployment-replicasets=false", owned, controller, "", false},
	} {
		f, err := newFilter(strings.Fields(test.flags)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := exempts(t, f, "apps/ReplicaSet", "", "shop", test.metadata, test.user, test.group); got != test.want {
			t.Errorf("%s: exempt is %v", name, got)
		}
	}
}
