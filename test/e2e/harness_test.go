package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/test/localcluster"
)

// env is one test's use of a cluster. Its methods fail the test on an
// error, unless they return one.
type env struct {
	*localcluster.Cluster
	t   *testing.T
	ctx context.Context
	// ns is a namespace made for the test. In a manifest, $NS stands for it.
	ns string

	webhooks []*localcluster.Webhook
}

// newEnv makes the test a parallel one, and so is called once in it.
func newEnv(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	return newSerialEnv(t)
}

// newSerialEnv is newEnv for a test that runs alone, before the parallel ones. That is
// for work that takes a whole core, and must end within a limit that no flag can raise.
func newSerialEnv(t *testing.T) *env {
	t.Helper()
	e := &env{Cluster: clusters.lend(t), t: t, ctx: context.WithoutCancel(t.Context())}
	e.must(listSources())
	t.Cleanup(e.endWebhooks)
	e.ns = e.namespace(nil)
	return e
}

func (e *env) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// eventually waits until check returns nil.
func (e *env) eventually(check func() error) {
	e.t.Helper()
	e.must(localcluster.Await(e.ctx, func(context.Context) error { return check() }))
}

// eventuallyFor is eventually for work on a number of objects. It waits once more for each hundred.
func (e *env) eventuallyFor(objects int, check func() error) {
	e.t.Helper()
	for range objects / 100 {
		if localcluster.Await(e.ctx, func(context.Context) error { return check() }) == nil {
			return
		}
	}
	e.eventually(check)
}

// startWebhook starts a replica and waits until it is ready. A test may Stop,
// Kill and Start it again.
func (e *env) startWebhook(flags ...string) *localcluster.Webhook {
	e.t.Helper()
	return e.startProgram(webhookBinary, flags...)
}

// startProgram is startWebhook for one of the server's builds.
func (e *env) startProgram(build func() (string, error), flags ...string) *localcluster.Webhook {
	e.t.Helper()
	binary, err := build()
	e.must(err)
	w, err := e.NewWebhook(binary)
	e.must(err)
	e.webhooks = append(e.webhooks, w)
	e.must(w.Start(e.ctx, flags...))
	return w
}

// namespace creates a Namespace with a new name, which begins with e.ns and a
// dash once there is an e.ns.
func (e *env) namespace(labels map[string]string) string {
	e.t.Helper()
	name := "test-" + rand.String(8)
	if e.ns != "" {
		name = e.ns + "-" + rand.String(8)
	}
	_, err := e.Client.CoreV1().Namespaces().Create(e.ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
	e.must(err)
	return name
}

// decode returns the objects of a manifest, with $NS replaced.
func (e *env) decode(manifest string) []*unstructured.Unstructured {
	e.t.Helper()
	objects, err := localcluster.Decode(strings.ReplaceAll(manifest, "$NS", e.ns))
	e.must(err)
	return objects
}

// tryApply applies a manifest up to the first object that is refused, and
// returns what was stored.
func (e *env) tryApply(manifest string) ([]*unstructured.Unstructured, error) {
	e.t.Helper()
	var stored []*unstructured.Unstructured
	for _, obj := range e.decode(manifest) {
		obj, err := e.Apply(e.ctx, obj)
		if err != nil {
			return stored, err
		}
		stored = append(stored, obj)
	}
	return stored, nil
}

// apply applies a manifest and returns what was stored.
func (e *env) apply(manifest string) []*unstructured.Unstructured {
	e.t.Helper()
	stored, err := e.tryApply(manifest)
	e.must(err)
	return stored
}

// applyPolicy applies a manifest of policies and waits until each is Ready.
func (e *env) applyPolicy(manifest string) {
	e.t.Helper()
	for _, policy := range e.apply(manifest) {
		e.must(e.AwaitPolicy(e.ctx, policy))
	}
}

// resource returns a client for a kind.
func (e *env) resource(apiVersion, kind, namespace string) dynamic.ResourceInterface {
	e.t.Helper()
	resource, err := e.Resource(schema.FromAPIVersionAndKind(apiVersion, kind), namespace)
	e.must(err)
	return resource
}

// can reports whether a user may do something.
func (e *env) can(user string, what authorizationv1.ResourceAttributes) bool {
	e.t.Helper()
	review, err := e.Client.AuthorizationV1().SubjectAccessReviews().Create(e.ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &what},
	}, metav1.CreateOptions{})
	e.must(err)
	return review.Status.Allowed
}

// grant lets Sluice read and write a resource everywhere, for this test.
func (e *env) grant(group, resource string) {
	e.t.Helper()
	e.apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: $NS-%s
  labels: {rbac.sluice.dev/aggregate: "true"}
rules:
  - {apiGroups: [%q], resources: [%q], verbs: [get, list, watch, create, update, patch, delete]}
`, rand.String(8), group, resource))
	e.awaitRight(localcluster.Username, authorizationv1.ResourceAttributes{Verb: "delete", Group: group, Resource: resource})
}

// awaitRight waits until a user may do something.
func (e *env) awaitRight(user string, what authorizationv1.ResourceAttributes) {
	e.t.Helper()
	e.eventually(func() error {
		if !e.can(user, what) {
			return fmt.Errorf("%s may not %s %s", user, what.Verb, what.Resource)
		}
		return nil
	})
}

// refuse makes the API server refuse an operation (CREATE, UPDATE, DELETE or *)
// on a resource, to everyone, until lift is called or the test ends. Both
// return only once the change has taken effect.
func (e *env) refuse(operation, group, resource string) (lift func()) {
	e.t.Helper()
	// The policy also refuses a ConfigMap of its own name, which shows whether
	// it is in force. No webhook of Sluice's sees kube-system.
	name := "refuse-" + rand.String(8)
	await := func(want bool) {
		e.t.Helper()
		e.eventually(func() error {
			_, err := e.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(e.ctx,
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if got := err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy '"+name); got != want {
				return fmt.Errorf("policy %s in force: %t, want %t", name, got, want)
			}
			return nil
		})
	}
	objects := e.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules:
      - {operations: [%[2]q], apiGroups: [%[3]q], apiVersions: ["*"], resources: [%[4]q]}
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [%[1]s]}
  validations:
    - {expression: "false", message: refused by the test}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, name, operation, group, resource))
	lift = func() {
		e.t.Helper()
		e.deleteAll(objects)
		await(false)
	}
	await(true)
	return lift
}

func (e *env) deleteAll(objects []*unstructured.Unstructured) {
	e.t.Helper()
	for _, obj := range slices.Backward(objects) {
		e.eventually(func() error {
			if err := e.Delete(e.ctx, obj); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
	}
}

// endWebhooks kills the test's webhooks, and fails it if one had a data race.
func (e *env) endWebhooks() {
	for i, w := range e.webhooks {
		w.Kill()
		log, err := os.ReadFile(w.LogPath)
		if err != nil {
			e.t.Error(err)
		}
		if strings.Contains(string(log), "WARNING: DATA RACE") {
			e.t.Errorf("webhook %d had a data race", i)
		}
		if e.t.Failed() {
			e.t.Logf("log of webhook %d:\n%s", i, log)
		}
	}
}

func (e *env) deleteEvery(kind schema.GroupVersionKind, namespace string) {
	e.t.Helper()
	list, err := e.resource(kind.GroupVersion().String(), kind.Kind, namespace).List(e.ctx, metav1.ListOptions{})
	e.must(err)
	for i := range list.Items {
		e.deleteAll([]*unstructured.Unstructured{&list.Items[i]})
	}
}
