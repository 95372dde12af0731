package engine_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func objectFromYAML(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func validatingRule(body string) string {
	return `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: ` + body + `}]}}`
}

func validatingExpression(expression string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: v}, spec: {validationActions: [Deny],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  variables: [{name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}], validations: [{expression: "` + expression + `"}]}}`
}

func TestViolationsNameTheFieldTheValueAndTheFix(t *testing.T) {
	const (
		spec       = `{priority: 7, hostPID: true, containers: [{name: a, image: "corp/a:1"}], initContainers: [{name: b, image: "b:latest"}]}`
		pod        = `{apiVersion: v1, kind: Pod, metadata: {name: x, namespace: ns}, spec: ` + spec + `}`
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x, namespace: ns}, spec: {template: {spec: ` + spec + `}}}`
		secret     = `{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: ns}, data: {k: aHVudGVyMg==}}`
		eachOne    = `{foreach: [{list: "request.object.spec.[containers, initContainers][]", `
	)
	for name, c := range map[string]struct{ policy, object, want string }{
		"a pattern":        {validatingRule(`{pattern: {spec: {hostPID: false}}}`), pod, `spec.hostPID | true | set it to false`},
		"a missing map":    {validatingRule(`{pattern: {metadata: {labels: {a.io/b: "?*"}}}}`), pod, `metadata.labels["a.io/b"] |  | give it a value`},
		"a negation":       {validatingRule(`{pattern: {spec: {X(hostPID): "null"}}}`), pod, `spec.hostPID | true | remove it`},
		"any of patterns":  {validatingRule(`{anyPattern: [{spec: {priority: "<5"}}, {spec: {hostPID: false}}]}`), pod, `spec.priority | 7 | use a value that matches "<5"; spec.hostPID | true | or set it to false`},
		"a loop's pattern": {validatingRule(eachOne + `pattern: {image: "corp/*"}}]}`), pod, `spec.initContainers[0].image | "b:latest" | use a value that matches "corp/*"`},
		"a loop's denial": {
			validatingRule(eachOne + `deny: {conditions: {all: [{key: "{{ element.name }}", operator: AnyNotIn, value: [a]}]}}}]}`), deployment,
			`spec.template.spec.initContainers[0].name | "b" | use only ["a"]`,
		},
		"a denial":       {validatingRule(`{deny: {conditions: {any: [{key: "{{ request.object.spec.priority || '0' }}", operator: GreaterThan, value: 5}]}}}`), pod, `spec.priority | 7 | use at most 5`},
		"pod security":   {validatingRule(`{podSecurity: {level: baseline, version: latest}}`), deployment, `spec.template.spec.hostPID | true | remove it`},
		"a rule's CEL":   {validatingRule(`{cel: {expressions: [{expression: "object.spec.priority <= 5"}]}}`), pod, `spec.priority | 7 | use at most 5`},
		"a Secret":       {strings.Replace(validatingRule(`{pattern: {data: {k: other}}}`), "Pod", "Secret", 1), secret, `data.k | *** | `},
		"CEL conjuncts":  {validatingExpression(`object.spec.priority > 1 && !object.spec.hostPID`), deployment, `spec.template.spec.hostPID | true | set it to false`},
		"CEL either":     {validatingExpression(`!has(object.spec.hostPID) || object.spec.priority in [1, 2]`), pod, `spec.hostPID | true | remove it; spec.priority | 7 | or use one of [1,2]`},
		"a CEL loop":     {validatingExpression(`variables.all.all(c, !c.image.endsWith(':latest'))`), pod, `spec.initContainers[0].image | "b:latest" | use a value that does not end with ":latest"`},
		"a CEL optional": {validatingExpression(`object.metadata.?labels.team.orValue('') == 'a'`), pod, `metadata.labels.team |  | set it to "a"`},
		"other CEL":      {validatingExpression(`size(object.spec.containers) > 1`), pod, `size(object.spec.containers) | 1 | use more than 1`},
	} {
		t.Run(name, func(t *testing.T) {
			e := engine.New(nil, engine.Options{})
			program, err := e.Compile(objectFromYAML(t, c.policy))
			if err != nil {
				t.Fatal(err)
			}
			object := objectFromYAML(t, c.object)
			resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
			request, err := engine.NewRequest(engine.Input{Operation: "CREATE", Object: object, Resource: resource})
			if err != nil {
				t.Fatal(err)
			}
			request.Diagnose()
			response, err := e.Validate(t.Context(), engine.NewSet(program), request)
			if err != nil || len(response.Results) != 1 {
				t.Fatalf("got %+v, %v", response.Results, err)
			}
			var got []string
			for _, v := range response.Results[0].Violations {
				got = append(got, v.Field+" | "+v.Value+" | "+v.Fix)
			}
			if diff := cmp.Diff(c.want, strings.Join(got, "; ")); diff != "" {
				t.Error(diff, response.Results[0].Message)
			}
		})
	}
}

func TestExceptionsAreCheckedAgainstPolicies(t *testing.T) {
	e := engine.New(nil, engine.Options{})
	policies := map[engine.Key]*engine.Program{{Kind: "Policy", Namespace: "shop", Name: "broken"}: nil, {Kind: "ClusterCleanupPolicy", Name: "sweep"}: nil}
	for _, text := range []string{validatingRule(`{pattern: {kind: Pod}}`), validatingExpression("true")} {
		program, err := e.Compile(objectFromYAML(t, text))
		if err != nil {
			t.Fatal(err)
		}
		policies[program.Key] = program
	}
	for entry, want := range map[string]string{
		`policyName: p, ruleNames: [r, "autogen-*"]`: "",
		`policyName: shop/broken, ruleNames: [any]`:  "",
		`policyName: sweep, ruleNames: []`:           "",
		`kind: ValidatingPolicy, name: v`:            "",
		`policyName: p, ruleNames: [r, other]`:       `spec.exceptions[0].ruleNames[1]: the ClusterPolicy p has no rule "other"`,
		`policyName: p, ruleNames: []`:               `spec.exceptions[0].ruleNames: no rule of the ClusterPolicy p is named; "*" names them all`,
		`policyName: broken, ruleNames: [r]`:         "spec.exceptions[0]: there is no ClusterPolicy broken; did you mean the Policy shop/broken?",
		`policyName: v, ruleNames: [r]`:              "spec.exceptions[0]: the ValidatingPolicy v needs a PolicyException of the API group policies.kyverno.io, and this one of kyverno.io has no effect on it",
		`kind: ClusterPolicy, name: p`:               "spec.policyRefs[0]: the ClusterPolicy p needs a PolicyException of the API group kyverno.io, and this one of policies.kyverno.io has no effect on it",
		`kind: MutatingPolicy, name: v`:              "spec.policyRefs[0]: there is no MutatingPolicy v; did you mean the ValidatingPolicy v?",
		`kind: ValidatingPolicy, name: absent`:       "spec.policyRefs[0]: there is no ValidatingPolicy absent",
	} {
		text := `{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: x}, spec: {policyRefs: [{` + entry + `}]}}`
		if strings.HasPrefix(entry, "policyName") {
			text = `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x}, spec: {match: {}, exceptions: [{` + entry + `}]}}`
		}
		exception, err := e.CompileException(objectFromYAML(t, text))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, warning := range exception.Check(policies) {
			got += warning.Field + ": " + warning.Message
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
