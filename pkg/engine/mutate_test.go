package engine_test

import (
	"strings"
	"testing"
)

func TestMutate(t *testing.T) {
	const (
		first  = `{name: a, ` + onConfigMaps + `, mutate: {patchStrategicMerge: {data: {a: "1"}}}}`
		second = `{name: b, ` + onConfigMaps + `, mutate: {patchStrategicMerge: {data: {b: "{{ request.object.data.a }}"}}}}`
		broken = `{name: c, ` + onConfigMaps + `, mutate: {patchStrategicMerge: {data: {c: "{{ request.object.data.no }}"}}}}`
		addA   = `{"op":"add","path":"/data/a","value":"1"}`
	)
	for name, c := range map[string]struct{ spec, patch, denial, warning string }{
		"a rule sees the one before it": {spec: `rules: [` + first + `, ` + second + `]`, patch: `[` + addA + `,{"op":"add","path":"/data/b","value":"1"}]`},
		"applyRules One":                {spec: `applyRules: One, rules: [` + first + `, ` + second + `]`, patch: `[` + addA + `]`},
		"an error denies":               {spec: `rules: [` + first + `, ` + broken + `]`, denial: "mutation policy p error: failed to apply policy p rules [c: variable substitution failed"},
		"or drops the policy's changes": {spec: `failurePolicy: Ignore, rules: [` + first + `, ` + broken + `]`, warning: "policy p.c: variable substitution failed"},
		"a change can warn":             {spec: `emitWarning: true, rules: [` + first + `]`, patch: `[` + addA + `]`, warning: "policy p.a: mutated ConfigMap/cart in namespace shop"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			response, err := e.Mutate(t.Context(), compile(t, e, clusterPolicy(c.spec)), review{object: configMap("", "")}.decode(t, e))
			if err != nil {
				t.Fatal(err)
			}
			starts := func(got, want string) bool { return strings.HasPrefix(got, want) && (got == "") == (want == "") }
			if string(response.Patch) != c.patch || !starts(response.Denial, c.denial) || !starts(strings.Join(response.Warnings, "|"), c.warning) {
				t.Errorf("got patch %s, denial %q, warnings %q", response.Patch, response.Denial, response.Warnings)
			}
		})
	}
}

func TestMutateLoops(t *testing.T) {
	const (
		finalizers = `list: request.object.metadata.finalizers, `
		setOrder   = `patchesJson6902: '[{op: add, path: /data/order, value: "{{ element }}"}]'`
		removeEach = `patchesJson6902: '[{op: remove, path: "/metadata/finalizers/{{ elementIndex }}"}]', ` +
			`preconditions: {all: [{key: "{{ element }}", operator: NotEquals, value: c}]}`
		mutated = "pass: mutated ConfigMap/cart in namespace shop"
	)
	for name, c := range map[string]struct{ entries, patch, result string }{
		"JSON patches ascend": {`{` + finalizers + setOrder + `}`, `[{"op":"add","path":"/data/order","value":"c"}]`, mutated},
		"merges descend":      {`{` + finalizers + `patchStrategicMerge: {data: {order: "{{ element }}"}}}`, `[{"op":"add","path":"/data/order","value":"a"}]`, mutated},
		"removal by index": {`{order: Descending, ` + finalizers + removeEach + `}`,
			`[{"op":"remove","path":"/metadata/finalizers/0"},{"op":"remove","path":"/metadata/finalizers/0"}]`, mutated},
		"an entry sees the one before it": {`{` + finalizers + setOrder + `}, {list: request.object.data.order, patchStrategicMerge: {data: {order: "{{ element }}d"}}}`,
			`[{"op":"add","path":"/data/order","value":"cd"}]`, mutated},
		"no elements": {`{list: "request.object.data.none[]", ` + setOrder + `}`, "", "skip: 0 elements processed"},
		"an error drops every change": {`{` + finalizers + setOrder + `}, {` + finalizers + `patchesJson6902: '[{op: test, path: /kind, value: Pod}]'}`,
			"", "error: failed to mutate elements: failed to patch resource: testing value /kind failed: test failed"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, mutate: {foreach: [`+c.entries+`]}}]`))
			response, err := e.Mutate(t.Context(), set, review{object: configMap("finalizers: [a, b, c]", "")}.decode(t, e))
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(response.Results); string(response.Patch) != c.patch || got != c.result {
				t.Errorf("got patch %s, result %q", response.Patch, got)
			}
		})
	}
}
