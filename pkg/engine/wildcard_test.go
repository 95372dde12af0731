package engine_test

import (
	"testing"
)

func TestWhoseWildcardAVariableHolds(t *testing.T) {
	const (
		written = `{name: verbs, variable: {jmesPath: request.object.spec.verbs}}`
		table   = `{name: table, variable: {value: {cart: ["*"]}}}`
	)
	// The requester's "*" is not within the list, and the author's is.
	for name, c := range map[string]struct {
		context string
		denied  bool
	}{
		"a jmesPath over the request": {written, true},
		"a value from the request":    {`{name: verbs, variable: {value: "{{ request.object.spec.verbs }}"}}`, true},
		"a default":                   {`{name: verbs, variable: {jmesPath: request.object.spec.verbs, default: []}}`, true},
		"through another variable":    {`{name: spec, variable: {jmesPath: request.object.spec}}, {name: verbs, variable: {jmesPath: spec.verbs}}`, true},
		"a new value of its own":      {written + `, {name: verbs, variable: {jmesPath: "verbs[:1]"}}`, true},
		"the author's literal":        {`{name: verbs, variable: {value: ["*"]}}`, false},
		"a literal that it picks":     {`{name: verbs, variable: {value: {cart: ["*"]}, jmesPath: "{{ request.name }}"}}`, false},
		"a variable that it picks":    {table + `, {name: verbs, variable: {jmesPath: "request.name && table.cart"}}`, false},
		"hidden by a later entry":     {written + `, ` + table + `, {name: verbs, variable: {jmesPath: "request.name && table.cart"}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, context: [`+c.context+`],
				validate: {failureAction: Enforce, message: refused, deny: {conditions: [{key: "{{ verbs }}", operator: AnyNotIn, value: [get, list]}]}}}]`))
			request := review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: shop}, spec: {verbs: ["*"]}}`}
			response, err := e.Validate(t.Context(), set, request.decode(t, e))
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(response.Results); (got == "fail: refused") != c.denied || response.Denied() != c.denied {
				t.Errorf("got %q, want denied to be %t", got, c.denied)
			}
		})
	}
}
