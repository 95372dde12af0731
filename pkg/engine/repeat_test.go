package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice.dev/sluice/pkg/engine"
)

func TestAMutationTakesEffectOnceInAControllersPods(t *testing.T) {
	const (
		before   = `{spec: {containers: [{name: app, image: a}, {name: log, image: b}]}}`
		mirrored = `{spec: {containers: [{name: app, image: mirror/a}, {name: log, image: mirror/b}]}}`
		prefix   = `foreach: [{list: request.object.spec.containers, %s
			patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "mirror/{{ %s }}"}]}}}]`
		prefixInCEL = `Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: "mirror/" + c.image})}}`
	)
	classic := func(fields, mutate string) string {
		return clusterPolicy(`background: false, rules: [{name: r, ` + onPods + `, ` + fields + ` mutate: {` + mutate + `}}]`)
	}
	unconditional := fmt.Sprintf(prefix, "", "element.image")
	unless := func(key, value string) string {
		return `preconditions: {all: [{key: "{{ ` + key + ` }}", operator: NotEquals, value: "` + value + `"}]},`
	}
	for name, c := range map[string]struct{ policy, want string }{
		"a prefix":        {classic("", unconditional), before},
		"a prefix with @": {classic("", `patchStrategicMerge: {spec: {containers: [{name: app, image: "mirror/{{ @ }}"}]}}`), before},
		"a prefix through a variable": {
			classic(`context: [{name: first, variable: {jmesPath: "request.object.spec.containers[0].image"}}],`,
				`patchStrategicMerge: {spec: {containers: [{name: app, image: "mirror/{{ first }}"}]}}`), before,
		},
		"a prefix through images": {classic("", fmt.Sprintf(prefix, "", "images.containers.app.path")), before},
		"an entry for each entry": {
			classic("", `foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}-proxy"}]}}}]`), before,
		},
		"a prefix that the rule guards":   {classic(unless("request.object.spec.containers[0].image", "mirror/*"), unconditional), mirrored},
		"a prefix that the loop guards":   {classic("", fmt.Sprintf(prefix, unless("element.image", "mirror/*"), "element.image")), mirrored},
		"a prefix for some requesters":    {classic(unless("request.userInfo.username || ''", "system:*"), unconditional), mirrored},
		"a prefix for updates":            {classic(unless("request.operation", "CREATE"), unconditional), mirrored},
		"a prefix for some names":         {classic(unless("not_null(request.object).metadata.name", "web-*"), unconditional), mirrored},
		"a prefix for some controllers":   {classic(unless(`request.\"object\".metadata.labels.of`, "pod"), unconditional), mirrored},
		"a prefix that replaces the last": {classic("", fmt.Sprintf(prefix, "", "trim_prefix(element.image, 'mirror/')")), mirrored},

		"a prefix in CEL": {mutatingPolicy("pods", "", applying(prefixInCEL)), before},
		"a prefix that CEL guards": {
			mutatingPolicy("pods", `matchConditions: [{name: c, expression: "!object.spec.containers[0].image.startsWith('mirror/')"}],`, applying(prefixInCEL)), mirrored,
		},
		"a prefix for some names in CEL": {
			mutatingPolicy("pods", `matchConditions: [{name: c, expression: "object.metadata.name == 'web'"}],`, applying(prefixInCEL)), mirrored,
		},
		"a prefix for updates in CEL": {strings.Replace(mutatingPolicy("pods", "", applying(prefixInCEL)), "CREATE, ", "", 1), mirrored},
	} {
		t.Run(name, func(t *testing.T) {
			for i, controller := range controllersOf(before) {
				response := mutateWith(t, engineWithSchemas(t), review{object: controller, old: controller}, c.policy)
				if len(response.Results) != 1 || (c.want == before) != strings.Contains(response.Results[0].Message, "left to the Pods") {
					t.Errorf("got %q", describe(response.Results))
				}
				if diff := cmp.Diff(object(t, controllersOf(c.want)[i]), response.Mutated.Object()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestAValueThatDiffersInEveryRunKeepsNoDefaultFromATemplate(t *testing.T) {
	for _, policy := range []string{
		clusterPolicy(`rules: [{name: r, ` + onPods + `, mutate: {patchStrategicMerge: {spec: {hostPID: false, hostname: "{{ random('[a-z]{20}') }}"}}}}]`),
		mutatingPolicy("pods", "", applying(`Object{spec: Object.spec{hostPID: false, hostname: random("[a-z]{20}")}}`)),
	} {
		response := mutateWith(t, engineWithSchemas(t), review{object: controllersOf(hostPIDTemplate)[0]}, policy)
		if len(response.Results) != 1 || response.Results[0].Status != engine.Pass {
			t.Errorf("got %q for %s", describe(response.Results), policy)
		}
	}
}

func TestAMutationThatAnotherRuleKeepsFromThePodsPatchesTheTemplate(t *testing.T) {
	const (
		prefix = `{name: prefix, ` + onPods + `, mutate: {patchStrategicMerge: {spec: {containers: [{name: app, image: "mirror/{{ @ }}"}]}}},
			preconditions: {all: [{key: "{{ request.object.metadata.labels.done || '' }}", operator: NotEquals, value: "yes"}]}}`
		mark        = `{name: mark, ` + onPods + `, mutate: {patchStrategicMerge: {metadata: {labels: {done: "yes"}}}}}`
		markInCEL   = `Object{metadata: Object.metadata{labels: {"done": "yes"}}}`
		unlessDone  = `matchConditions: [{name: c, expression: "!('done' in object.metadata.labels)"}],`
		prefixInCEL = `JSONPatch{op: "replace", path: "/spec/containers/0/image", value: "mirror/" + object.spec.containers[0].image}`
	)
	later := func(policy string) string { return strings.Replace(policy, "{name: p}", "{name: q}", 1) }
	for name, policies := range map[string][]string{
		"in one policy":   {clusterPolicy(`rules: [` + prefix + `, ` + mark + `]`)},
		"in two policies": {clusterPolicy(`rules: [` + prefix + `]`), later(clusterPolicy(`rules: [` + mark + `]`))},
		"in CEL":          {mutatingPolicy("pods", unlessDone, patching(prefixInCEL)), later(mutatingPolicy("pods", "", applying(markInCEL)))},
	} {
		t.Run(name, func(t *testing.T) {
			want := controllersOf(`{metadata: {labels: {a: b, done: "yes"}}, spec: {containers: [{name: app, image: mirror/a}]}}`)
			for i, controller := range controllersOf(`{metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: a}]}}`) {
				response := mutateWith(t, engineWithSchemas(t), review{object: controller}, policies...)
				if diff := cmp.Diff(object(t, want[i]), response.Mutated.Object()); diff != "" || len(response.Results) != 2 {
					t.Error(describe(response.Results), diff)
				}
			}
		})
	}
}

func TestARuleThatIsLeftToThePodsIsTheOneThatApplies(t *testing.T) {
	policy := clusterPolicy(`applyRules: One, rules: [
		{name: first, ` + onPods + `, mutate: {patchStrategicMerge: {spec: {containers: [{name: app, image: "mirror/{{ @ }}"}]}}}},
		{name: second, ` + onPods + `, mutate: {patchStrategicMerge: {spec: {hostPID: false}}}}]`)
	controller := controllersOf(`{spec: {containers: [{name: app, image: a}]}}`)[0]
	if response := mutateWith(t, engineWithSchemas(t), review{object: controller}, policy); len(response.Patch) > 0 || len(response.Results) != 1 {
		t.Errorf("got %q and the patch %v", describe(response.Results), response.Patch)
	}
}
