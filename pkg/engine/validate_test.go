package engine_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// huge is an expression whose result is small in memory, and terabytes as text.
var huge = "request.object" + strings.Repeat(" | [@, @]", 36)

func TestValidateMessages(t *testing.T) {
	cart := configMap(`labels: {app: cart}`, `size: "3", sizes: "1,5", trap: "{{ request.userInfo.username }}"`)
	for name, c := range map[string]struct{ rule, want string }{
		"a pattern holds": {
			`validate: {pattern: {data: {size: "<5"}}}`,
			"pass: validation rule 'r' passed.",
		},
		"a pattern fails": {
			`validate: {message: "{{ request.name }} is too big", pattern: {data: {size: "<2"}}}`,
			"fail: validation error: cart is too big. rule r failed at path /data/size/",
		},
		"a pattern fails without a message": {
			`validate: {pattern: {data: {size: "<2"}}}`,
			"fail: validation error: rule r failed at path /data/size/",
		},
		"a broken message keeps the status": {
			`validate: {message: "{{ request.nothing }}", pattern: {data: {size: "<2"}}}`,
			"fail: validation error: variables substitution error in rule r execution error: resource value '3' does not match '<2' at path /data/size/",
		},
		"a variable in a pattern": {
			`validate: {pattern: {metadata: {labels: {app: "{{ request.object.metadata.name }}"}}}}`,
			"pass: validation rule 'r' passed.",
		},
		"a missing variable in a pattern": {
			`validate: {pattern: {data: {size: "{{ request.object.data.no }}"}}}`,
			`error: variable substitution failed: failed to resolve request.object.data.no at path /data/size: JMESPath query failed: Unknown key "no" in path`,
		},
		"the second of anyPattern holds": {
			`validate: {anyPattern: [{data: {size: "1"}}, {data: {size: "3"}}]}`,
			"pass: validation rule 'r' anyPattern[1] passed.",
		},
		"none of anyPattern holds": {
			`validate: {message: Wrong., anyPattern: [{data: {size: "1"}}, {data: {colour: "?*"}}]}`,
			"fail: validation error: Wrong. rule r[0] failed at path /data/size/ rule r[1] failed at path /data/colour/",
		},
		"deny joins its messages": {
			`validate: {message: Too big, deny: {conditions: {all: [{key: "{{ request.object.data.size }}", operator: GreaterThan, value: 2, message: "{{ request.name }} is over 2"}]}}}`,
			"fail: Too big; cart is over 2",
		},
		"request text is not evaluated": {
			`context: [{name: copy, variable: {jmesPath: request.object.data.trap}}], validate: {message: "got {{ copy }}", deny: {}}`,
			"fail: got {{ request.userInfo.username }}",
		},
		"preconditions skip": {
			`preconditions: {all: [{key: "{{ request.operation }}", operator: Equals, value: DELETE, message: no deletion}]}, validate: {deny: {}}`,
			"skip: preconditions not met; no deletion",
		},
		"an unused context entry cannot fail": {
			`context: [{name: unused, variable: {jmesPath: request.nothing}}, {name: cap, variable: {jmesPath: request.nothing, default: 5}}], validate: {pattern: {data: {size: "<{{ cap }}"}}}`,
			"pass: validation rule 'r' passed.",
		},
		"foreach stops at the first failure": {
			`validate: {message: "{{ element }} at {{ elementIndex }}", foreach: [{list: "split(request.object.data.sizes, ',')", deny: {conditions: {all: [{key: "{{ element }}", operator: GreaterThan, value: 2}]}}}]}`,
			"fail: validation failure: 5 at 1",
		},
		"foreach passes over an element whose variable has no value": {
			`validate: {foreach: [{list: "[request.object]", context: [{name: v, variable: {jmesPath: element.no}}], preconditions: {all: [{key: "{{ v }}", operator: Equals, value: a}]}, deny: {}}]}`,
			"",
		},
		"foreach does not pass over a malformed value": {
			`validate: {foreach: [{list: "[request.name]", preconditions: {all: [{key: "{{ semver_compare(element, '<2.0.0') }}", operator: Equals, value: true}]}, deny: {}}]}`,
			"error: validation failure: failed to evaluate preconditions: failed to substitute variables in condition key: failed to resolve semver_compare(element, '<2.0.0') at path : " +
				"JMESPath query failed: JMESPath function 'semver_compare': the first argument is not a version, such as 1.2.3",
		},
		"a wildcard in the request is not within an allowed list": {
			`validate: {foreach: [{list: "['*']", deny: {conditions: [{key: "{{ element }}", operator: AnyNotIn, value: [a]}]}},
				{list: "[[request.name, '*']]", deny: {conditions: [{key: "{{ element }}", operator: AnyNotIn, value: [cart]}]}}]}`,
			"fail: validation failure: validation error: rule r failed",
		},
		"a message is bounded": {
			`validate: {message: "{{ ` + huge + ` }}", pattern: {data: {size: "<2"}}}`,
			"fail: validation error: variables substitution error in rule r execution error: resource value '3' does not match '<2' at path /data/size/",
		},
		"so are report properties": {
			`reportProperties: {a: "{{ ` + huge + ` }}"}, validate: {pattern: {data: {}}}`,
			"pass: validation rule 'r' passed.",
		},
		"foreach over a missing list has no result": {
			`validate: {foreach: [{list: request.object.spec.ports, deny: {}}]}`,
			"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			response := validate(t, newEngine(t), review{object: cart}, clusterPolicy(`background: false, rules: [{name: r, `+onConfigMaps+`, `+c.rule+`}]`))
			if got := describe(response.Results); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestVerdict(t *testing.T) {
	const (
		violated = `{name: r, ` + onConfigMaps + `, validate: {message: "No: never", deny: {}}}`
		broken   = `{name: r, ` + onConfigMaps + `, validate: {message: x, deny: {conditions: [{key: "{{ divide(length(request.name), to_number('0')) }}", operator: Equals, value: 1}]}}}`
		denial   = "\n\nresource ConfigMap/shop/cart was blocked due to the following policies \n\np:\n  r: 'No: never'\n"
	)
	for name, c := range map[string]struct {
		spec     string
		denied   bool
		warnings int
	}{
		"Audit allows":                       {`rules: [` + violated + `]`, false, 0},
		"Audit warns on request":             {`emitWarning: true, rules: [` + violated + `]`, false, 1},
		"Enforce denies":                     {`validationFailureAction: Enforce, rules: [` + violated + `]`, true, 0},
		"Ignore does not excuse a violation": {`validationFailureAction: Enforce, failurePolicy: Ignore, rules: [` + violated + `]`, true, 0},
		"Ignore turns an error to a warning": {`validationFailureAction: Enforce, failurePolicy: Ignore, rules: [` + broken + `]`, false, 1},
		"an audited error allows":            {`rules: [` + broken + `]`, false, 0},
		"an override enforces":               {`validationFailureActionOverrides: [{action: Enforce, namespaceSelector: {matchLabels: {tier: gold}}}], rules: [` + violated + `]`, true, 0},
		"an override audits":                 {`validationFailureAction: Enforce, validationFailureActionOverrides: [{action: Audit, namespaces: ["sh*"]}], rules: [` + violated + `]`, false, 0},
		"applyRules One stops at a pass":     {`validationFailureAction: Enforce, applyRules: One, rules: [{name: first, ` + onConfigMaps + `, validate: {pattern: {data: {}}}}, ` + violated + `]`, false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			response := validate(t, newEngine(t), review{object: configMap("", "")}, clusterPolicy(c.spec))
			want := ""
			if c.denied {
				want = denial
			}
			if diff := cmp.Diff(want, response.Denial); diff != "" || len(response.Warnings) != c.warnings {
				t.Errorf("warnings %q, denial (-want +got):\n%s", response.Warnings, diff)
			}
		})
	}
	if response := validate(t, newEngine(t), review{object: configMap("", "")}, clusterPolicy(`validationFailureAction: Enforce, rules: [`+broken+`]`)); !response.Denied() {
		t.Error("an enforced error under failurePolicy: Fail was allowed")
	}
}

func TestCELRulesThatReadTheRequesterNeedOne(t *testing.T) {
	for cel, want := range map[string]bool{
		`expressions: [{expression: "request.userInfo.username == 'ann'"}]`:                                         true,
		`expressions: [{expression: "authorizer.group('').resource('pods').check('get').allowed()"}]`:               true,
		`expressions: [{expression: "authorizer.requestResource.check('get').allowed()"}]`:                          true,
		`variables: [{name: all, expression: request}], expressions: [{expression: "has(variables.all.userInfo)"}]`: true,
		`expressions: [{expression: "request.namespace == 'shop'"}]`:                                                false,
		`expressions: [{expression: "has(object.data)", messageExpression: "request.userInfo.username"}]`:           false,
	} {
		set := compile(t, newEngine(t), clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, validate: {cel: {`+cel+`}}}]`))
		if got := set.Programs()[0].Rules[0].NeedsRequester; got != want {
			t.Errorf("%s: NeedsRequester is %v", cel, got)
		}
	}
}

func TestPoliciesOfOneNameKeepTheirMessages(t *testing.T) {
	classic := func(settings, message string) string {
		return settings + `, rules: [{name: r, ` + onConfigMaps + `, validate: {message: ` + message + `, deny: {}}}]`
	}
	cel := func(kind, action string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: ` + kind + `, metadata: {name: p, namespace: shop}, spec: {validationActions: [` + action + `],
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
			validations: [{expression: "false", message: never}]}}`
	}
	const enforce, warn = `validationFailureAction: Enforce`, `emitWarning: true`
	for name, c := range map[string]struct {
		policies []string
		want     string
	}{
		"two denials":     {[]string{clusterPolicy(classic(enforce, "one")), shopPolicy(classic(enforce, "two"))}, "\n\np:\n  r: one\nshop/p:\n  r: two\n"},
		"one denial":      {[]string{clusterPolicy(classic(warn, "one")), shopPolicy(classic(enforce, "two"))}, "\n\np:\n  r: two\n"},
		"two warnings":    {[]string{clusterPolicy(classic(warn, "same")), shopPolicy(classic(warn, "same"))}, "policy p.r: same|policy shop/p.r: same"},
		"two CEL denials": {[]string{cel("ValidatingPolicy", "Deny"), cel("NamespacedValidatingPolicy", "Deny")}, "Policy p failed: never; Policy shop/p failed: never"},
	} {
		response := validate(t, newEngine(t), review{object: configMap("", "")}, c.policies...)
		if got := response.Denial + strings.Join(response.Warnings, "|"); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want it to end in %q", name, got, c.want)
		}
	}
}
