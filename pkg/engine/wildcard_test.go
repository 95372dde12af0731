package engine_test

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// withWildcard is an object in which the requester has written a wildcard.
const withWildcard = `{apiVersion: v1, kind: ConfigMap, metadata: {name: cart, namespace: shop}, spec: {verbs: ["*"], start: g, end: t}}`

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
		"a jmesPath over the request":      {written, true},
		"a value from the request":         {`{name: verbs, variable: {value: "{{ request.object.spec.verbs }}"}}`, true},
		"a default":                        {`{name: verbs, variable: {jmesPath: request.object.spec.verbs, default: []}}`, true},
		"through another variable":         {`{name: spec, variable: {jmesPath: request.object.spec}}, {name: verbs, variable: {jmesPath: spec.verbs}}`, true},
		"a new value of its own":           {written + `, {name: verbs, variable: {jmesPath: "verbs[:1]"}}`, true},
		"a nested variable":                {`{name: verbs, variable: {value: "{{ request.object.spec.verbs[?@ != '{{ request.name }}'] }}"}}`, true},
		"plain text beside a variable":     {`{name: verbs, variable: {value: "g{{ request.object.spec.verbs[0] }}"}}`, true},
		"a list of variables":              {`{name: verbs, variable: {value: [get, "{{ request.object.spec.verbs[0] }}"]}}`, true},
		"a wildcard between two variables": {`{name: verbs, variable: {value: "{{ request.object.spec.start }}*{{ request.object.spec.end }}"}}`, false},
		"the author's literal":             {`{name: verbs, variable: {value: ["*"]}}`, false},
		"a literal that it picks":          {`{name: verbs, variable: {value: {cart: ["*"]}, jmesPath: "{{ request.name }}"}}`, false},
		"a variable that it picks":         {table + `, {name: verbs, variable: {jmesPath: "request.name && table.cart"}}`, false},
		"hidden by a later entry":          {written + `, ` + table + `, {name: verbs, variable: {jmesPath: "request.name && table.cart"}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, context: [`+c.context+`],
				validate: {failureAction: Enforce, message: refused, deny: {conditions: [{key: "{{ verbs }}", operator: AnyNotIn, value: [get, list]}]}}}]`))
			request := review{object: withWildcard}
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

func TestWhoseWildcardALoopSees(t *testing.T) {
	const (
		written = `{name: verbs, variable: {jmesPath: request.object.spec.verbs}}`
		own     = `{name: verbs, variable: {value: "{{ request.object.spec.start }}*"}}`
		table   = `{name: table, variable: {value: {cart: ["*"]}}}`
		chosen  = `{name: chosen, configMap: {name: verbs, namespace: "{{ request.namespace }}"}}`
		fixed   = `{name: fixed, configMap: {name: verbs, namespace: shop}}`
	)
	deny := func(key string) string {
		return `deny: {conditions: [{key: "{{ ` + key + ` }}", operator: AnyNotIn, value: [get, list]}]}`
	}
	over := func(list string) string { return `{list: "` + list + `", ` + deny("element") + `}` }
	after := func(inner string) string {
		return `{list: request.name, context: [` + inner + `], ` + deny("to_string('get')") + `}, {list: request.name, ` + deny("verbs") + `}`
	}
	variable := func(definition string) string { return `{name: verbs, variable: {` + definition + `}}` }
	for name, c := range map[string]struct {
		context, loops string
		denied         bool
	}{
		"the requester's, after a loop that hid it": {written, after(own), true},
		"the author's, after a loop that hid it":    {own, after(written), false},

		"a list of the request":                  {``, over("request.object.spec.verbs"), true},
		"a variable over the request":            {written, over("verbs"), true},
		"the request, by the index":              {``, `{list: request.name, ` + deny("request.object.spec.verbs[{{ elementIndex }}]") + `}`, true},
		"an inner list":                          {``, `{list: request.object.spec, foreach: [` + over("element.verbs") + `]}`, true},
		"the request, or else the author's":      {table, over("request.object.spec.verbs || table.cart"), true},
		"the request, in the author's list":      {variable(`value: [get, "{{ request.object.spec.verbs[0] }}"]`), over("verbs"), true},
		"the request, beside plain text":         {variable(`value: ["g{{ request.object.spec.verbs[0] }}"]`), over("verbs"), true},
		"a reply, which anyone may have written": {`{name: verbs, apiCall: {urlPath: /a, jmesPath: "['*']"}}`, over("verbs"), true},
		"the request, by a computed query":       {variable(`jmesPath: "request.object.spec.verbs[?@ != '{{ request.name }}']"`), over("verbs"), true},
		"the request, inserted into a literal":   {variable(`jmesPath: "split('{{ request.object.spec.verbs[0] }}', ',')"`), over("verbs"), true},

		"the request, beside the author's wildcard": {variable(`value: "{{ request.object.spec.verbs[0] }},list*", jmesPath: "split(@, ',')"`), over("verbs"), true},
		"the request, through a built object":       {``, over("object_from_lists(['a'], [{v: request.object.spec.verbs}]).a.v"), true},
		"a ConfigMap that the request chose":        {chosen, over("split(chosen.data.verbs, ',')"), true},
		"a list that the request chose":             {table, over("lookup(table, request.name)"), true},

		"the author's list":                 {table, over("table.cart"), false},
		"a ConfigMap that the author chose": {fixed, over("split(fixed.data.verbs, ',')"), false},
		"the author's outer element": {fixed,
			`{list: fixed.data.verbs, foreach: [{list: request.object.spec.verbs, ` + deny("element0") + `}]}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: verbs, namespace: shop}, data: {verbs: "*"}}`)
			e := engine.New(sourceCluster{cluster}, engine.Options{})
			policy := clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, context: [` + c.context + `], validate: {foreach: [` + c.loops + `]}}]`)
			want := map[bool]string{true: "fail", false: "pass"}[c.denied]
			if got := describe(validate(t, e, review{object: withWildcard}, policy).Results); !strings.HasPrefix(got, want) {
				t.Errorf("got %q, want %s", got, want)
			}
		})
	}
}

func TestWhoseWildcardAKeyHolds(t *testing.T) {
	for key, want := range map[string]string{
		`"{{ request.object.spec.verbs }}"`:                               "fail",
		`"g{{ request.object.spec.verbs[0] }}"`:                           "fail",
		`[get, "{{ request.object.spec.verbs[0] }}"]`:                     "fail",
		`"{{ request.object.spec.start }}*{{ request.object.spec.end }}"`: "pass",
		`["l*", "{{ request.object.spec.start }}et"]`:                     "pass",
	} {
		policy := clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, validate: {deny: {conditions: [{key: ` + key + `, operator: AnyNotIn, value: [get, list]}]}}}]`)
		if got := describe(validate(t, newEngine(t), review{object: withWildcard}, policy).Results); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %s", key, got, want)
		}
	}
}

func TestWhoseWildcardATargetSees(t *testing.T) {
	const (
		written = `context: [{name: verbs, variable: {jmesPath: request.object.spec.verbs}}]`
		own     = `context: [{name: verbs, variable: {value: "{{ request.object.spec.start }}*"}}]`
		outside = `preconditions: {all: [{key: "{{ verbs }}", operator: AnyNotIn, value: [get, list]}]}`
		patch   = `patchStrategicMerge: {data: {outside: "yes"}}`
	)
	target := func(name, more string) string {
		return `{apiVersion: v1, kind: ConfigMap, namespace: shop, name: ` + name + `, ` + more + `}`
	}
	inLoop := `foreach: [{list: request.name, ` + outside + `, ` + patch + `}]`
	for name, c := range map[string]struct{ context, targets, body, want string }{
		"the requester's, after a target that hid it": {written, target("a", own+`, `+outside) + `, ` + target("b", outside), patch, "skip pass"},
		"the author's, after a target that hid it":    {own, target("a", written+`, `+outside) + `, ` + target("b", outside), patch, "pass skip"},
		"the requester's, from the target's context":  {own, target("a", written), inLoop, "pass"},
		"the author's, from the target's context":     {written, target("a", own), inLoop, "skip"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}`, `{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: shop}}`)
			set := compile(t, e, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, `+c.context+`, mutate: {targets: [`+c.targets+`], `+c.body+`}}]`))
			task := e.NewTask(t.Context(), set, set.Programs()[0].Rules[0], review{object: withWildcard}.decode(t, e))
			targets, err := task.Targets()
			if err != nil {
				t.Fatal(err)
			}
			var statuses []string
			for _, target := range targets {
				_, result := task.Patch(target)
				statuses = append(statuses, result.Status.String())
			}
			if got := strings.Join(statuses, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
