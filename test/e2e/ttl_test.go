package e2e

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/test/localcluster"
)

const cleanupUser = "system:serviceaccount:" + localcluster.Namespace + ":" + cleanup.AccountName

// grantCleanup lets cleanup delete a resource everywhere, by a role with some labels.
func (e *env) grantCleanup(labels, group, resource string) {
	e.t.Helper()
	e.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS-cleanup-%[3]s, labels: {%[1]s}}
rules: [{apiGroups: [%[2]q], resources: [%[3]s], verbs: [list, watch, delete]}]
`, labels, group, resource))
	e.awaitRight(cleanupUser, authorizationv1.ResourceAttributes{Verb: "delete", Group: group, Resource: resource})
}

// awaitLeft waits until the test's namespace has exactly these objects of a kind.
func (e *env) awaitLeft(apiVersion, kind, want string) {
	e.t.Helper()
	e.eventually(func() error {
		list, err := e.resource(apiVersion, kind, e.ns).List(e.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var names []string
		for _, item := range list.Items {
			names = append(names, item.GetName())
		}
		if got := strings.Join(names, " "); got != want {
			return fmt.Errorf("the %ss %q are left, want %q", kind, got, want)
		}
		return nil
	})
}

type warningLog struct{ strings.Builder }

func (w *warningLog) HandleWarningHeader(_ int, _, text string) { w.WriteString(text) }

// warnedClient returns a client of a user, or of the administrator, and the warnings that it gets.
func (e *env) warnedClient(user string) (kubernetes.Interface, *warningLog) {
	e.t.Helper()
	config, warnings := rest.CopyConfig(e.Config), &warningLog{}
	config.Impersonate.UserName, config.WarningHandler = user, warnings
	client, err := kubernetes.NewForConfig(config)
	e.must(err)
	return client, warnings
}

// expectWarned creates a ConfigMap, once that draws a warning with some text.
func (e *env) expectWarned(metadata metav1.ObjectMeta, want string) {
	e.t.Helper()
	client, warnings := e.warnedClient("")
	configMaps, object := client.CoreV1().ConfigMaps(e.ns), &corev1.ConfigMap{ObjectMeta: metadata}
	e.eventually(func() error {
		warnings.Reset()
		_, err := configMaps.Create(e.ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if got := warnings.String(); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			return fmt.Errorf("%s: got %s and the warnings %q, want %q", metadata.Name, fmt.Sprint(err), got, want)
		}
		return nil
	})
	_, err := configMaps.Create(e.ctx, object, metav1.CreateOptions{})
	e.must(err)
}

func withTTL(name, ttl string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{cleanup.TTLLabel: ttl}}
}

func TestTTLLabel(t *testing.T) {
	e := newEnv(t)
	proxy, kubeconfig := e.startProxy()
	webhook := e.startWebhook(kubeconfig, "--kyverno-names", "--force-failure-policy-ignore", "--resource-filters=[ConfigMap,*,filtered]")

	t.Log("Sluice's own right to delete ConfigMaps does not serve the label.")
	e.expectWarned(withTTL("expired", "0"), "sluice-cleanup may not delete configmaps in all namespaces")
	e.expectWarned(withTTL("months", "1M"), "label value cannot be parsed as any recognizable format")
	e.expectWarned(withTTL("filtered", "0"), "exempt by --resource-filters")
	misspelled := withTTL("misspelled", "0")
	misspelled.Annotations = map[string]string{"cleanup.kyverno.io/propagation-policy": "orphan"}
	e.expectWarned(misspelled, "not Foreground, Background or Orphan")
	e.applyPolicy(forbidding("maps", "ConfigMap"))
	e.expectWarned(metav1.ObjectMeta{Name: "annotated", Annotations: map[string]string{cleanup.TTLLabel: "0"}}, "make it a label")
	e.awaitLeft("v1", "ConfigMap", "annotated expired filtered misspelled months")

	t.Log("A grant takes effect, and an object whose label is removed during its delete stays.")
	e.expectWarned(withTTL("rescued", "0"), "may not delete")
	label := func(client kubernetes.Interface, name, value string) error {
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, cleanup.TTLLabel, value)
		_, err := client.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}
	proxy.Intercept(func(w *localcluster.Write) {
		if w.Verb == "delete" && w.Name == "rescued" {
			if err := label(e.Client, w.Name, "null"); err != nil {
				t.Error(err)
			}
		}
	})
	e.grantCleanup("app.kubernetes.io/component: cleanup-controller, app.kubernetes.io/instance: kyverno, app.kubernetes.io/part-of: kyverno", "", "configmaps")
	e.expectWarned(withTTL("later", "1w"), "")
	e.expectWarned(withTTL("soon", "3s"), "")
	e.awaitLeft("v1", "ConfigMap", "annotated filtered later misspelled months rescued")
	e.awaitSamples(webhook, map[string]string{
		"sluice_ttl_deleted_total resource=configmaps":                       "2",
		"kyverno_ttl_controller_deletedobjects_total resource_namespace=$NS": "2",
	})

	t.Log("A kind is cleaned up once its CRD appears.")
	e.grantCleanup(`rbac.kyverno.io/aggregate-to-cleanup-controller: "true"`, "ttl.example.com", "notes")
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.ttl.example.com}
spec:
  group: ttl.example.com
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)
	e.eventually(func() error {
		_, err := e.tryApply("{apiVersion: ttl.example.com/v1, kind: Note, metadata: {name: old, namespace: $NS, labels: {cleanup.kyverno.io/ttl: '2020-01-01'}}}")
		return err
	})
	e.awaitLeft("ttl.example.com/v1", "Note", "")

	t.Log("Whoever may not delete an object can only put its deletion off.")
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: editor, namespace: $NS}
rules: [{apiGroups: [""], resources: [configmaps, services/status], verbs: [patch]}, {apiGroups: [""], resources: [pods/binding], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: editor, namespace: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: editor}
subjects: [{kind: User, name: editor}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: $NS}
spec: {type: ExternalName, externalName: web.example.com}
`)
	e.awaitRight("editor", authorizationv1.ResourceAttributes{Verb: "patch", Resource: "configmaps", Namespace: e.ns})
	editor, _ := e.warnedClient("editor")
	for _, name := range []string{"rescued", "later", "months"} {
		e.must(expectError(label(editor, name, `"1h"`), "editor may not delete ConfigMap"))
	}
	_, err := editor.CoreV1().Services(e.ns).Patch(e.ctx, "web", types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"cleanup.kyverno.io/ttl":"0"}}}`), metav1.PatchOptions{}, "status")
	e.must(expectError(err, "editor may not delete Service"))
	e.must(label(editor, "later", `"2w"`))
	_, err = editor.CoreV1().ConfigMaps(e.ns).Patch(e.ctx, "misspelled", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":null}}`), metav1.PatchOptions{})
	e.must(expectError(err, "editor may not delete ConfigMap"))
	binding := &corev1.Binding{ObjectMeta: withTTL("pending", "0"), Target: corev1.ObjectReference{Name: "node"}}
	e.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $NS}}")
	e.apply("{apiVersion: v1, kind: Pod, metadata: {name: pending, namespace: $NS}, spec: {containers: [{name: a, image: a}]}}")
	e.must(expectError(editor.CoreV1().Pods(e.ns).Bind(e.ctx, binding, metav1.CreateOptions{}), "editor may not delete"))

	t.Log("While Sluice is down, only adding or changing the label of a stored object is refused, even with forced fail-open.")
	webhook.Kill()
	services := e.Client.CoreV1().Services(e.ns)
	patch := func(name, labels string) error {
		_, err := services.Patch(e.ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":`+labels+`}}`), metav1.PatchOptions{})
		return err
	}
	if err := patch("web", `{"cleanup.kyverno.io/ttl":"0"}`); !apierrors.IsInternalError(err) {
		t.Errorf("labelling gave %v, want a failed call of the webhook", err)
	}
	e.apply("{apiVersion: v1, kind: Service, metadata: {name: new, namespace: $NS, labels: {cleanup.kyverno.io/ttl: 1h}}, spec: {type: ExternalName, externalName: web.example.com}}")
	e.must(patch("new", `{"team":"a"}`))
	e.must(patch("new", `{"cleanup.kyverno.io/ttl":null}`))
}
