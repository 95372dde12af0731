package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/test/localcluster"
)

// echoingMutation copies data.v of each ConfigMap in-X to the existing ConfigMap out-in-X.
const echoingMutation = `
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: $NS}
spec:
  evaluation: {mutateExisting: {enabled: true}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  matchConditions:
    - {name: input, expression: "request.namespace == '$NS' && object.metadata.name.startsWith('in-')"}
  targetMatchConstraints:
    expression: resource.Get("v1", "configmaps", object.metadata.namespace, "out-" + object.metadata.name)
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{data: {"v": request.object.data.v}}'}
`

func TestAKillLosesNoMutationOfAMutatingPolicy(t *testing.T) {
	e := newEnv(t)
	proxy, viaProxy := e.startProxy()
	// A new term's backfill would repair a loss, so this policy has none: it reads the requester.
	policy := strings.Replace(echoingMutation, "request.namespace ==", "request.userInfo.username != '' && request.namespace ==", 1)
	flags := []string{viaProxy, shortConfirmation}
	webhook := e.startWebhook(flags...)
	e.putValue("out-in-a", "start")
	e.applyPolicy(policy)

	for i, kill := range []struct {
		write     string
		forwarded bool
	}{{"create updaterequests", true}, {"update configmaps", false}, {"update configmaps", true}, {"patch updaterequests", false}} {
		var hit atomic.Bool
		killed := make(chan struct{})
		proxy.Intercept(func(w *localcluster.Write) {
			if e.ofWork(w) && w.Verb+" "+w.Resource == kill.write && hit.CompareAndSwap(false, true) {
				if kill.forwarded {
					w.Forward()
				}
				webhook.Kill()
				w.Drop()
				close(killed)
			}
		})
		value := fmt.Sprint("n", i)
		refused := e.tryPutValue("in-a", value)
		e.eventually(func() error {
			if !hit.Load() {
				return fmt.Errorf("no write was a %s", kill.write)
			}
			return nil
		})
		<-killed
		proxy.Intercept(nil)
		e.must(webhook.Start(e.ctx, flags...))
		if refused != nil { // the user tries again
			e.eventually(func() error { return e.tryPutValue("in-a", value) })
		}
		e.awaitOutputs("in-a=" + value)
		e.awaitIdle()
	}
}

func TestARefusedTriggerOfAMutatingPolicyHasNoEffect(t *testing.T) {
	e := newEnv(t)
	e.startWebhook(shortConfirmation)
	e.putValue("in-taken", "old")
	e.putValue("out-in-taken", "start")
	e.putValue("out-in-real", "start")
	e.applyPolicy(echoingMutation)
	e.awaitOutputs("in-real=start", "in-taken=old") // from the trigger that was there

	// The name is found to be taken only after admission.
	ghost := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "in-taken"}, Data: map[string]string{"v": "ghost"}}
	if _, err := e.Client.CoreV1().ConfigMaps(e.ns).Create(e.ctx, ghost, metav1.CreateOptions{}); err == nil {
		t.Fatal("a second ConfigMap got the same name")
	}
	e.putValue("in-real", "1")
	e.awaitTriggers(1, sluicev1.Skipped, "not stored")
	e.awaitOutputs("in-real=1", "in-taken=old")
}

func TestAMutatingPolicyPatchesTargetsWithoutATrigger(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.putValue("out-a", "start", "labels: {pick: $NS}")
	e.putValue("out-b", "start")
	e.applyPolicy(`
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: stamp, namespace: $NS}
spec:
  evaluation: {mutateExisting: {enabled: true}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts], resourceNames: [robot]}]
  targetMatchConstraints:
    objectSelector: {matchLabels: {pick: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  targetMatchConditions:
    - {name: settles, expression: "object.data.v != 'CREATE robot'"}
  mutations:
    - patchType: JSONPatch
      jsonPatch: {expression: '[JSONPatch{op: "replace", path: "/data/v", value: request.operation + " " + request.name}]'}
`)
	e.awaitOutputs("a=UPDATE out-a", "b=start")
	e.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: $NS}}")
	e.awaitOutputs("a=CREATE robot", "b=start")
}

func TestAMutatingPolicyMergesByTheClustersSchemas(t *testing.T) {
	e := newEnv(t)
	e.startWebhook()
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crates.$NS.example.com}
spec:
  group: $NS.example.com
  names: {kind: Crate, plural: crates}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                containers:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, image: {type: string}}}
`)
	e.applyPolicy(`
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: sidecar, namespace: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["", $NS.example.com], apiVersions: [v1], operations: [CREATE], resources: [pods, crates]}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{spec: Object.spec{containers: [Object.spec.containers{name: "side", image: "car"}]}}'}
`)
	for _, kind := range []string{"apiVersion: v1, kind: Pod", "apiVersion: $NS.example.com/v1, kind: Crate"} {
		stored := e.apply("{" + kind + ", metadata: {name: a, namespace: $NS}, spec: {containers: [{name: app, image: none}]}}")[0]
		var names []string
		for _, container := range stored.Object["spec"].(map[string]any)["containers"].([]any) {
			names = append(names, container.(map[string]any)["name"].(string))
		}
		if !slices.Equal(names, []string{"app", "side"}) {
			t.Errorf("%s: the containers are %q, want app and side", kind, names)
		}
	}
}
