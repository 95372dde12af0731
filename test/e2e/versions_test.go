package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// defineVersions defines a kind of the group versions.example.com that is served in v1, v2 and v3.
func (e *env) defineVersions(kind string) {
	e.t.Helper()
	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	e.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.versions.example.com},
  spec: {group: versions.example.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
    versions: [{name: v1, storage: true, %[3]s}, {name: v2, storage: false, %[3]s}, {name: v3, storage: false, %[3]s}]}}`,
		kind, strings.ToLower(kind)+"s", version))
}

func TestEachPolicySeesItsOwnVersion(t *testing.T) {
	e := newEnv(t)
	e.defineVersions("Dial")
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

// knobPolicy has a webhook of its own, with as many conditions as a policy may have.
// For each version it has a rule that mutates, one that validates and one that generates.
func knobPolicy(versions ...string) string {
	policy := `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: knobs}
spec:
  background: false
  webhookConfiguration:
    matchConditions:
      - {name: not-exempt, expression: "object.metadata.name != 'exempt' // The line ends in a comment."}
`
	for i := range 62 {
		policy += fmt.Sprintf("      - {name: filler-%d, expression: 'true'}\n", i)
	}
	policy += "  rules:\n"
	for _, version := range versions {
		policy += fmt.Sprintf(`
    - name: note-%[1]s
      match: %[2]s
      mutate: {patchStrategicMerge: {noted: {"%[1]s-as-{{ request.kind.version }}": true}}}
    - name: refuse-%[1]s
      match: %[2]s
      validate: {failureAction: Enforce, message: "refused as {{ request.kind.version }}", pattern: {"=(refuse)": "!%[1]s"}}
    - name: generate-%[1]s
      match: %[2]s
      generate:
        apiVersion: v1
        kind: ConfigMap
        namespace: "{{ request.namespace }}"
        name: "{{ request.object.metadata.name }}-%[1]s-as-{{ request.object.apiVersion | split(@, '/')[1] }}"
        data: {data: {a: b}}
`, version, "{any: [{resources: {kinds: [versions.example.com/"+version+"/Knob], operations: [CREATE]}}]}")
	}
	return policy
}

func TestEachRuleOfAPolicyWithItsOwnWebhookSeesItsOwnVersion(t *testing.T) {
	e := newEnv(t)
	e.defineVersions("Knob")
	e.grant("versions.example.com", "knobs")
	e.startWebhook()
	create := func(version, name, refuse string, dryRun ...string) (noted string, err error) {
		knob := e.decode(fmt.Sprintf(`{apiVersion: versions.example.com/%s, kind: Knob, metadata: {name: %s}, refuse: %s}`, version, name, refuse))[0]
		made, err := e.resource(knob.GetAPIVersion(), "Knob", e.ns).Create(e.ctx, knob, metav1.CreateOptions{DryRun: dryRun})
		if err != nil {
			return "", err
		}
		return fmt.Sprint(made.Object["noted"]), nil
	}
	sentVersions := []string{"v1", "v2", "v3"}
	awaitRules := func(want string, listed ...string) {
		t.Helper()
		for _, sent := range sentVersions {
			e.eventually(func() error {
				if noted, err := create(sent, "a", "none", metav1.DryRunAll); err != nil || noted != want {
					return fmt.Errorf("a request in %s got %s and %w, want %s", sent, noted, err, want)
				}
				for _, version := range listed {
					if _, err := create(sent, "a", version, metav1.DryRunAll); err == nil || !strings.Contains(err.Error(), "refused as "+version) {
						return fmt.Errorf("the rule for %s answered a request in %s with %w", version, sent, err)
					}
				}
				return nil
			})
		}
	}

	// The further webhooks come with an edit of the policy.
	e.applyPolicy(knobPolicy("v1"))
	awaitRules("map[v1-as-v1:true]", "v1")
	e.applyPolicy(knobPolicy("v1", "v2"))
	awaitRules("map[v1-as-v1:true v2-as-v2:true]", "v1", "v2")

	var want []string
	for _, sent := range sentVersions {
		if noted, err := create(sent, "exempt", "v1", metav1.DryRunAll); err != nil || noted != "<nil>" {
			t.Errorf("a request in %s that the conditions leave out got %s and %v", sent, noted, err)
		}
		_, err := create(sent, "sent-"+sent, "none")
		e.must(err)
		want = append(want, "sent-"+sent+"-v1-as-v1", "sent-"+sent+"-v2-as-v2")
	}
	// Each rule generates once for each trigger, so there are as many triggers as objects.
	e.awaitTriggers(len(want), sluicev1.Completed, "")
	list, err := e.Client.CoreV1().ConfigMaps(e.ns).List(e.ctx, metav1.ListOptions{LabelSelector: "generate.kyverno.io/policy-name=knobs"})
	e.must(err)
	var got []string
	for _, generated := range list.Items {
		got = append(got, generated.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rules generated %v, want %v", got, want)
	}
}
