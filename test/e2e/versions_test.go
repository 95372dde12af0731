package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEachPolicySeesItsOwnVersion(t *testing.T) {
	e := newEnv(t)
	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	e.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dials.versions.example.com},
  spec: {group: versions.example.com, scope: Namespaced, names: {kind: Dial, plural: dials},
    versions: [{name: v1, storage: true, ` + version + `}, {name: v2, storage: false, ` + version + `}]}}`)
	e.startWebhook()
	var policies string
	for name, listed := range map[string]string{"old": "v1", "new": "v2", "any": "*"} {
		policies += fmt.Sprintf(`---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: %[1]s}
spec:
  evaluation: {background: {enabled: false}}
  matchConstraints:
    resourceRules: [{apiGroups: [versions.example.com], apiVersions: [%[2]q], operations: [CREATE], resources: [dials]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/seen/%[1]s/-', value: object.apiVersion.split('/')[1]}]"}
`, name, listed)
		// These are called again after the others have patched, so they must not append.
		policies += fmt.Sprintf(`---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: %[1]s}
spec:
  background: false
  rules:
    - name: note
      match: {any: [{resources: {kinds: ["versions.example.com/%[2]s/Dial"], operations: [CREATE]}}]}
      mutate: {patchStrategicMerge: {noted: {"%[1]s-{{ request.kind.version }}": true}}}
`, name, listed)
	}
	e.applyPolicy(policies)
	for _, sent := range []string{"v1", "v2"} {
		dial := e.decode(`{apiVersion: versions.example.com/` + sent + `, kind: Dial, metadata: {name: a}, seen: {old: [], new: [], any: []}}`)[0]
		e.eventually(func() error {
			made, err := e.resource(dial.GetAPIVersion(), "Dial", e.ns).Create(e.ctx, dial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err != nil {
				return err
			}
			if got := fmt.Sprint(made.Object["seen"]); got != "map[any:["+sent+"] new:[v2] old:[v1]]" {
				return fmt.Errorf("of a request in %s, the policies saw %s", sent, got)
			}
			if got := fmt.Sprint(made.Object["noted"]); got != "map[any-"+sent+":true new-v2:true old-v1:true]" {
				return fmt.Errorf("of a request in %s, the ClusterPolicies saw %s", sent, got)
			}
			return nil
		})
	}
}
