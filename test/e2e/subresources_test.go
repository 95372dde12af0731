package e2e

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The policies have selectors and match conditions, which the API server must not
// test on a Scale, on an Eviction, or on a request without a name.
const otherWaysPolicies = `
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: bounded}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app: cart}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  matchConditions: [{name: paused, expression: "object.spec.paused == true"}]
  validations: [{expression: "object.spec.replicas <= 3", message: too many}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: kept}
spec:
  background: false
  webhookConfiguration:
    matchConditions: [{name: cart, expression: "has(request.name) && request.name == 'cart' && has(oldObject.spec.containers)"}]
  rules:
    - name: kept
      match: {any: [{resources: {kinds: [Pod], operations: [DELETE], selector: {matchLabels: {app: cart}}}}]}
      validate: {failureAction: Enforce, message: must stay, deny: {}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: debuggers}
spec:
  autogen: {podControllers: {controllers: []}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations: [{expression: "object.spec.?ephemeralContainers.orValue([]).all(c, c.image == 'probe')", message: wrong image}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: terminals}
spec:
  rules:
    - name: stdin
      match: {any: [{resources: {kinds: [Pod], names: [cart]}}]}
      mutate: {patchStrategicMerge: {spec: {ephemeralContainers: [{(name): "?*", stdin: true}]}}}
`

func TestRulesHoldForSubresourcesAndCollections(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	const spec = `{serviceAccountName: runner, containers: [{name: app, image: app}]}`
	e.apply(fmt.Sprintf(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: %[1]s}}
---
{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: %[1]s, labels: {app: cart}}, spec: %[2]s}
---
{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: %[1]s, labels: {app: cart}}, spec: %[2]s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: %[1]s, labels: {app: cart}}
spec: {paused: true, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: %[2]s}}
`, e.ns, spec))
	pods, name := e.Client.CoreV1().Pods(e.ns), func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: e.ns} }
	debug := func(container, image string) error {
		patch := fmt.Appendf(nil, `{"spec":{"ephemeralContainers":[{"name":%q,"image":%q}]}}`, container, image)
		_, err := pods.Patch(e.ctx, "cart", types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "ephemeralcontainers")
		return err
	}
	scale := func(replicas int32) error {
		wanted := &autoscalingv1.Scale{ObjectMeta: name("cart"), Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
		_, err := e.Client.AppsV1().Deployments(e.ns).UpdateScale(e.ctx, "cart", wanted, metav1.UpdateOptions{})
		return err
	}
	expect := func(what string, err error, refusal string) {
		t.Helper()
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", what, err, refusal)
		}
	}
	e.must(debug("older", "probe"))
	e.applyPolicy(otherWaysPolicies)

	expect("debugging with a forbidden image", debug("shell", "shell"), "wrong image")
	expect("debugging beside a container that was never mutated", debug("newer", "probe"), "")
	expect("scaling past the bound", scale(9), "too many")
	expect("scaling within it", scale(3), "")
	expect("evicting the protected Pod", pods.EvictV1(e.ctx, &policyv1.Eviction{ObjectMeta: name("cart")}), "must stay")
	expect("evicting another", pods.EvictV1(e.ctx, &policyv1.Eviction{ObjectMeta: name("till")}), "")
	expect("deleting all Pods", pods.DeleteCollection(e.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}), "must stay")

	stored, err := pods.Get(e.ctx, "cart", metav1.GetOptions{})
	e.must(err)
	for _, container := range stored.Spec.EphemeralContainers {
		if container.Stdin != (container.Name == "newer") {
			t.Errorf("%s has stdin %v", container.Name, container.Stdin)
		}
	}
}
