package catchup

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

// The four policies share a name, so only a request's type tells them apart.
var transferPolicies = []string{`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
    - name: first
      match: &match {any: [{resources: {kinds: [Service]}}]}
      generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: a, data: {data: {a: b}}}
    - name: second
      match: *match
      generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: b, data: {data: {a: b}}}
    - name: patch
      match: *match
      mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: c}], patchStrategicMerge: {data: {a: b}}}`, `
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]}
  generate: [{expression: "generator.Apply('shop', [])"}]`, `
apiVersion: policies.kyverno.io/v1
kind: NamespacedGeneratingPolicy
metadata: {name: p, namespace: shop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]}
  generate: [{expression: "generator.Apply([])"}]`, `
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: p}
spec:
  evaluation: {mutateExisting: {enabled: true}}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]}
  targetMatchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[]"}}]`,
}

const storedTrigger = `{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web, uid: t}}`

// triggerCluster holds only the storedTrigger.
type triggerCluster struct{}

func (triggerCluster) Get(context.Context, engine.Ref) (*unstructured.Unstructured, error) {
	trigger := &unstructured.Unstructured{}
	return trigger, yaml.Unmarshal([]byte(storedTrigger), trigger)
}

func (triggerCluster) ResourceFor(context.Context, string, string) (engine.APIResource, error) {
	return engine.APIResource{Resource: schema.GroupVersionResource{Version: "v1", Resource: "services"}}, nil
}

func TestWorkOfKyvernosRequests(t *testing.T) {
	e := engine.New(nil, engine.Options{})
	var programs []*engine.Program
	for _, text := range transferPolicies {
		policy := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), policy); err != nil {
			t.Fatal(err)
		}
		program, err := e.Compile(policy)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, program)
	}
	transfer := &Transfer{Scanner: &Scanner{Engine: e}, Cluster: triggerCluster{}}

	const (
		trigger  = `{apiVersion: v1, kind: Service, namespace: shop, name: web, uid: t}`
		admitted = `, context: {admissionRequestInfo: {admissionRequest: {uid: "1", operation: CREATE, namespace: shop, name: web,
			kind: {version: v1, kind: Service}, resource: {version: v1, resource: services}, object: ` + storedTrigger + `}}}`
	)
	task := func(rule string) string { return `, ruleContext: [{rule: ` + rule + `, trigger: ` + trigger + `}]` }
	for _, test := range []struct{ name, spec, state, want string }{
		{"one generate rule of two", `requestType: generate, policy: p` + task("second"), "Pending", "ClusterPolicy/second"},
		{"one that has no state yet", `requestType: generate, policy: p` + task("first"), `""`, "ClusterPolicy/first"},
		{"one that is complete", `requestType: generate, policy: p` + task("first"), "Completed", ""},
		{"a policy that is gone", `requestType: generate, policy: other` + task("first"), "Pending", ""},
		{"a mutate-existing rule", `requestType: mutate, policy: p, rule: patch, resource: ` + trigger, "Pending", "ClusterPolicy/patch"},
		{"a GeneratingPolicy", `requestType: cel-generate, policy: p` + task("p"), "Pending", "GeneratingPolicy"},
		{"a namespaced one", `requestType: cel-generate, policy: shop/p` + task("p"), "Pending", "NamespacedGeneratingPolicy"},
		{"a MutatingPolicy", `requestType: cel-mutate, policy: p, resource: ` + trigger, "Pending", "MutatingPolicy"},
	} {
		for cause, more := range map[string]string{"an admission request": admitted, "a pass": ""} {
			t.Run(test.name+", from "+cause, func(t *testing.T) {
				request := &kyvernoRequest{}
				if err := yaml.Unmarshal(fmt.Appendf(nil, `{spec: {%s}, status: {state: %s}}`, test.spec+more, test.state), request); err != nil {
					t.Fatal(err)
				}
				all, err := transfer.workOf(t.Context(), engine.NewSet(programs...), request)
				var got []string
				for _, recovered := range all {
					for _, rule := range recovered.Work.Rules {
						name := rule.Program.Key.Kind
						if name == "ClusterPolicy" {
							name += "/" + rule.Name
						}
						got = append(got, name)
					}
				}
				if strings.Join(got, " ") != test.want || err != nil {
					t.Errorf("got %q and %v, want %q", got, err, test.want)
				}
			})
		}
	}
}
