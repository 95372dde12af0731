package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/test/localcluster"
)

func TestDefaultRights(t *testing.T) {
	e := newEnv(t)
	const rbac = "rbac.authorization.k8s.io"
	for _, tc := range []struct {
		verb, group, resource, namespace string
		want                             bool
	}{
		{"list", "apps", "deployments", "", true},
		{"create", "networking.k8s.io", "networkpolicies", e.ns, true},
		{"create", rbac, "rolebindings", e.ns, true},
		{"create", "sluice.dev", "updaterequests", localcluster.Namespace, true},
		{"get", "", "secrets", localcluster.Namespace, true},
		{"get", "", "secrets", e.ns, false},
		{"update", "coordination.k8s.io", "leases", "kube-system", false},
		{"create", "", "pods", e.ns, false},
		{"update", "kyverno.io", "clusterpolicies", "", false},
		{"create", rbac, "clusterrolebindings", "", false},
		{"bind", rbac, "clusterroles", e.ns, false},
		{"escalate", rbac, "roles", e.ns, false},
	} {
		what := authorizationv1.ResourceAttributes{Verb: tc.verb, Group: tc.group, Resource: tc.resource, Namespace: tc.namespace}
		if got := e.can(localcluster.Username, what); got != tc.want {
			t.Errorf("%s %s in %q: allowed is %t, want %t", tc.verb, tc.resource, tc.namespace, got, tc.want)
		}
	}
	for name, want := range map[string]bool{webhookconfig.ResourceValidating: true, webhookconfig.PolicyValidating: true, "someone-elses": false} {
		for _, verb := range []string{"update", "patch", "delete"} {
			what := authorizationv1.ResourceAttributes{Verb: verb, Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations", Name: name}
			if got := e.can(localcluster.Username, what); got != want {
				t.Errorf("%s the webhook configuration %s: allowed is %t, want %t", verb, name, got, want)
			}
		}
	}

	config, err := clientcmd.BuildConfigFromFlags("", e.SluiceKubeconfig)
	e.must(err)
	secrets := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(e.ns)
	if _, err := secrets.List(e.ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), localcluster.Username) {
		t.Errorf("listing Secrets with the webhook's kubeconfig gave %v, want it forbidden to %s", err, localcluster.Username)
	}
}

func TestLabelledRolesExtendSluice(t *testing.T) {
	e := newEnv(t)
	e.grant("example.com", "own")
	for resource, labels := range map[string]string{
		"admission":  `rbac.kyverno.io/aggregate-to-admission-controller: "true"`,
		"background": `rbac.kyverno.io/aggregate-to-background-controller: "true"`,
		"reports":    `rbac.kyverno.io/aggregate-to-reports-controller: "true"`,
		"older":      `app.kubernetes.io/component: background-controller, app.kubernetes.io/instance: kyverno, app.kubernetes.io/part-of: kyverno`,
	} {
		e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS-` + resource + `, labels: {` + labels + `}}
rules: [{apiGroups: [example.com], resources: [` + resource + `], verbs: [get]}]`)
		e.awaitRight(localcluster.Username, authorizationv1.ResourceAttributes{Verb: "get", Group: "example.com", Resource: resource})
	}
}

func TestNamespaceAdminWritesOnlyOwnPolicies(t *testing.T) {
	e := newEnv(t)
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects: [{kind: User, name: tenant}]`)
	e.awaitRight("tenant", authorizationv1.ResourceAttributes{Verb: "create", Group: "kyverno.io", Resource: "policies", Namespace: e.ns})
	if e.can("tenant", authorizationv1.ResourceAttributes{Verb: "create", Group: "kyverno.io", Resource: "clusterpolicies"}) {
		t.Error("a namespace's admin may create ClusterPolicies")
	}
}

func TestStoredPolicyKeepsItsFieldsAndGainsDefaults(t *testing.T) {
	e := newEnv(t)
	e.apply(`
apiVersion: kyverno.io/v2beta1
kind: Policy
metadata: {name: kept, namespace: $NS}
spec:
  rules:
    - name: loops
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions: [{key: 1, operator: Equals, value: [true]}]
      context: [{name: a, apiCall: {urlPath: /version, default: 0}}]
      validate: {foreach: [{list: a, foreach: [{list: b, pattern: {"=(x)": "?*"}}]}]}
    - name: images
      match: {resources: {kinds: [Pod]}}
      verifyImages: [{attestors: [{entries: [{keyless: {subjectRegExp: .*, rekor: {ignoreTlog: true}}}]}]}]`)
	want := e.decode(`
apiVersion: kyverno.io/v1
kind: Policy
spec:
  admission: true
  background: true
  emitWarning: false
  validationFailureAction: Audit
  rules:
    - name: loops
      skipBackgroundRequests: true
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions: [{key: 1, operator: Equals, value: [true]}]
      context: [{name: a, apiCall: {urlPath: /version, default: 0, method: GET}}]
      validate:
        allowExistingViolations: true
        foreach: [{list: a, foreach: [{list: b, pattern: {"=(x)": "?*"}}]}]
    - name: images
      skipBackgroundRequests: true
      match: {resources: {kinds: [Pod]}}
      verifyImages:
        - attestors: [{entries: [{signatureAlgorithm: sha256, keyless: {subjectRegExp: .*, rekor: {ignoreTlog: true}}}]}]
          mutateDigest: true
          required: true
          useCache: true
          verifyDigest: true`)[0]
	got, err := e.resource("kyverno.io/v1", "Policy", e.ns).Get(e.ctx, "kept", metav1.GetOptions{})
	e.must(err)
	if diff := cmp.Diff(want.Object["spec"], got.Object["spec"]); diff != "" {
		t.Errorf("stored spec (-want +got):\n%s", diff)
	}
}

// The outage tests would pass without an outage if refuse did nothing.
func TestRefuseHoldsUntilLifted(t *testing.T) {
	e := newEnv(t)
	const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: $NS}}`
	lift := e.refuse("CREATE", "", "serviceaccounts")
	if _, err := e.tryApply(account); err == nil || !strings.Contains(err.Error(), "refused by the test") {
		t.Errorf("got %v, want a refusal", err)
	}
	lift()
	e.apply(account)
}
