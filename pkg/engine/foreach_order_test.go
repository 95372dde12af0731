package engine_test

import (
	"testing"
)

func TestDefaultOrderOfRemovals(t *testing.T) {
	const (
		before = `volumes: [hostA, hostB, data], groups: [{l: [hostA, hostB]}, {l: [hostC]}, {l: [data, hostD, hostE, logs]}]`
		hosts  = `preconditions: {all: [{key: "{{ element }}", operator: Equals, value: "host*"}]}, `
		flat   = `list: request.object.spec.volumes, ` + hosts
		outer  = `list: request.object.spec.groups, foreach: `
		last   = `{op: add, path: /spec/last, value: "{{ element }}"}`
	)
	patch := func(operations string) string { return `patchesJson6902: '[` + operations + `]'` }
	remove := func(path string) string { return `{op: remove, path: "/spec/` + path + `"}` }
	firsts := `preconditions: {all: [{key: "{{ element }}", operator: AnyIn, value: [hostA, hostC]}]}, `
	for name, c := range map[string]struct{ entry, read, want string }{
		"by elementIndex":      {flat + patch(remove(`volumes/{{ elementIndex }}`)), `volumes`, `["data"]`},
		"by elementIndex0":     {flat + patch(remove(`volumes/{{elementIndex0}}`)), `volumes`, `["data"]`},
		"by a converted index": {flat + patch(remove(`volumes/{{ to_number(to_string(elementIndex)) }}`)), `volumes`, `["data"]`},
		"among other changes":  {flat + patch(last+`, `+remove(`volumes/{{ elementIndex }}`)), `[volumes, last]`, `[["data"],"hostA"]`},
		"a move to another list": {flat + patch(`{op: move, from: "/spec/volumes/{{ elementIndex }}", path: /spec/groups/1/l/0}`),
			`[volumes, groups[1].l]`, `[["data"],["hostA","hostB","hostC"]]`},
		"a move to the end": {flat + patch(`{op: move, from: "/spec/volumes/{{ elementIndex }}", path: /spec/volumes/-}`),
			`volumes`, `["data","hostB","hostA"]`},
		"an inner index turns only the inner loop": {
			outer + `[{list: element.l, ` + hosts + patch(remove(`groups/{{ elementIndex0 }}/l/{{ elementIndex1 }}`)+`, `+last) + `}]`,
			`[groups[*].l, last]`, `[[[],[],["data","logs"]],"hostD"]`},
		"elementIndex is the inner index": {
			outer + `[{list: element.l, ` + hosts + patch(remove(`groups/{{ elementIndex0 }}/l/{{ elementIndex }}`)+`, `+last) + `}]`,
			`[groups[*].l, last]`, `[[[],[],["data","logs"]],"hostD"]`},
		"an outer index turns the outer loop": {
			outer + `[{order: Ascending, list: element.l, ` + firsts + patch(remove(`groups/{{ elementIndex0 }}`)) + `}]`,
			`groups[*].l[0]`, `["data"]`},
		"by an index plus a number": {`list: "request.object.spec.groups[2].l[1:]", ` + hosts + patch(remove("groups/2/l/{{ add(elementIndex, `1`) }}")),
			`groups[2].l`, `["data","logs"]`},
		"by an index plus a length": {`list: "request.object.spec.groups[2].l[1:]", ` + hosts +
			patch(remove("groups/2/l/{{ add(length(request.object.spec.groups[1].l), elementIndex) }}")), `groups[2].l`, `["data","logs"]`},
		"by an index minus a number": {`list: "[request.name, request.object.spec.volumes][]", ` + hosts + patch(remove("volumes/{{ subtract(elementIndex, `1`) }}")),
			`volumes`, `["data"]`},
		"by a nested index":        {flat + patch(remove("volumes/{{ add(`{{ elementIndex }}`, `0`) }}")), `volumes`, `["data"]`},
		"by a variable's jmesPath": {flat + `context: [{name: i, variable: {jmesPath: elementIndex}}], ` + patch(remove(`volumes/{{ i }}`)), `volumes`, `["data"]`},
		"by a variable's value":    {flat + `context: [{name: i, variable: {value: "{{ elementIndex }}"}}], ` + patch(remove(`volumes/{{ i }}`)), `volumes`, `["data"]`},
		"by a position from items": {`list: "items(request.object.spec.volumes, 'at', 'name')[?name != 'data']", ` + patch(remove(`volumes/{{ element.at }}`)),
			`volumes`, `["data"]`},

		"in a filtered list": {`list: "request.object.spec.groups[2].l[?starts_with(@, 'host')]", ` + patch(remove(`groups/2/l/{{ elementIndex }}`)),
			`groups[2].l`, `["data","logs"]`},
		"in a filtered list with a default": {"list: \"request.object.spec.volumes[?@ == 'data'] || `[]`\", " + patch(remove(`volumes/{{elementIndex0}}`)),
			`volumes`, `["hostA","hostB"]`},
		"in filtered lists within each other": {
			`list: "request.object.spec.groups[?contains(l, 'logs')]", foreach: [{list: "element.l[?starts_with(@, 'host')]", ` +
				patch(remove(`groups/{{ elementIndex0 }}/l/{{ elementIndex1 }}`)) + `}]`,
			`groups[*].l`, `[["hostA","hostB"],["hostC"],["data","logs"]]`},
		"in a list that is piped to its filter": {`list: "request.object.spec.volumes[] | [?@ == 'data']", ` + patch(remove(`volumes/{{ elementIndex }}`)),
			`volumes`, `["hostA","hostB"]`},
		"in a filtered list that is projected": {`list: "request.object.spec.groups[?l[0] != 'hostA'].{first: l[0]}", ` +
			patch(`{op: replace, path: "/spec/groups/{{ elementIndex }}/l", value: ["{{ element.first }}2"]}`), `groups[*].l[0]`, `["hostA","hostC2","data2"]`},
		"in a piped projection that drops an item": {"list: \"request.object.spec.groups | [?l[0] != 'hostA'].l[1] || `[]`\", " +
			patch(remove(`groups/{{ elementIndex }}`)), `groups[*].l[0]`, `["hostA","hostC"]`},
		"in a filtered list that is flattened": {`list: "request.object.spec.groups[?l[0] == 'data'][].l[1]", ` +
			patch(remove(`groups/{{ elementIndex }}`)), `groups[*].l[0]`, `["hostA","hostC"]`},
		"in a filtered list that is piped to a projection": {`list: "request.object.spec.groups[?l[0] == 'hostC'] | [*].{l: l[0]}", ` +
			patch(remove(`groups/{{ elementIndex }}`)), `groups[*].l[0]`, `["hostA","data"]`},
		"a default for a projection counts its own elements": {"list: \"request.object.spec.groups[?l[0] == 'data'].none || ['x']\", " +
			patch(remove(`groups/{{ elementIndex }}`)), `groups[*].l[0]`, `["hostC","data"]`},
		"an index into a list of the same name counts the filtered one": {
			`list: "request.object.spec.groups[2].l[?@ == 'logs']", ` + patch(remove(`groups/0/l/{{ elementIndex }}`)), `groups[0].l`, `["hostB"]`},
		"an index into another list counts the filtered one": {`list: "request.object.spec.volumes[?@ == 'data']", ` + patch(remove(`groups/{{ elementIndex }}`)),
			`groups[*].l[0]`, `["hostC","data"]`},

		"positions that fall ascend": {`list: "reverse(items(request.object.spec.volumes, 'at', 'name')[?name != 'data'])", ` + patch(remove(`volumes/{{ element.at }}`)),
			`volumes`, `["data"]`},
		"removing by key ascends": {`list: "items({a: 'x', b: 'y'}, 'key', 'value')", ` +
			patch(remove(`{{ element.key }}`)+`, {op: add, path: /spec/last, value: "{{ element.key }}"}`), `last`, `"b"`},
		"an index that allows for removals ascends": {flat + `context: [{name: gone, variable: {jmesPath: elementIndex}}], ` +
			patch(remove(`volumes/{{ subtract(elementIndex, gone) }}`)+`, `+last), `[volumes, last]`, `[["data"],"hostB"]`},
		"an explicit order stays": {`order: Ascending, ` + flat + patch(remove(`volumes/{{ elementIndex }}`)), `volumes`, `["hostB"]`},
		"removing a field of the element ascends": {
			`list: request.object.spec.groups, ` + patch(remove(`groups/{{ elementIndex }}/l`)+`, {op: add, path: /spec/last, value: "{{ elementIndex }}"}`), `last`, `"2"`},
		"removing at a fixed index ascends": {flat + patch(remove(`volumes/0`)+`, `+last), `[volumes, last]`, `[["data"],"hostB"]`},
		"an index that falls ascends": {flat + patch(remove("volumes/{{ subtract(`1`, elementIndex) }}")+`, `+last),
			`[volumes, last]`, `[["data"],"hostB"]`},
		"putting an element back ascends": {flat + patch(remove(`volumes/{{ elementIndex }}`)+`, {op: add, path: "/spec/volumes/{{elementIndex}}", value: x}, `+last),
			`[volumes, last]`, `[["x","x","data"],"hostB"]`},
		"a move to the front ascends": {flat + patch(`{op: move, from: "/spec/volumes/{{ elementIndex }}", path: /spec/volumes/0}`),
			`volumes`, `["hostB","hostA","data"]`},
	} {
		t.Run(name, func(t *testing.T) {
			// The second rule applies only if the first has left what is wanted.
			e := newEngine(t)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, mutate: {foreach: [{`+c.entry+`}]}},
				{name: check, `+onConfigMaps+`, preconditions: {all: [{key: "{{ to_string([request.object.spec | `+c.read+`]) }}", operator: Equals, value: '[`+c.want+`]'}]},
				mutate: {patchStrategicMerge: {data: {checked: "1"}}}}]`))
			request := review{object: `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: shop}, spec: {` + before + `}}`}
			response, err := e.Mutate(t.Context(), set, request.decode(t, e))
			if err != nil {
				t.Fatal(err)
			}
			const mutated = "pass: mutated ConfigMap/cart in namespace shop"
			if got := describe(response.Results); got != mutated+"\n"+mutated {
				t.Errorf("%s is not %s: got patch %s, results %q", c.read, c.want, response.Patch, got)
			}
		})
	}
}
