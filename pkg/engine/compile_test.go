package engine_test

import (
	"errors"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

func TestCompileNamesTheFault(t *testing.T) {
	for rule, want := range map[string]string{
		`imageExtractors: {Task: [{path: /a}]}, validate: {deny: {}}`:          "spec.rules[0].imageExtractors: Invalid value: only a verifyImages rule",
		`validate: {manifests: {repository: r}}`:                               "spec.rules[0].validate.manifests.repository: Forbidden: Sluice does not support this field",
		`validate: {patern: {a: b}, deny: {}}`:                                 "spec.rules[0].validate.patern: Forbidden: unknown field",
		`validate: {pattern: {a: b}, deny: {}}`:                                "spec.rules[0].validate: Invalid value: exactly one of",
		`validate: {pattern: {a: "{{ a[ }}"}}`:                                 "spec.rules[0].validate.pattern: Invalid value",
		`validate: {deny: {}}, mutate: {}`:                                     "Multiple operations defined in the rule 'r'",
		`context: []`:                                                          "No operation defined in the rule 'r'",
		`generate: {kind: ConfigMap, data: {}}`:                                "spec.rules[0].generate.name: Required value: name can not be empty",
		`validate: {deny: {conditions: [{key: a, operator: Like, value: b}]}}`: "spec.rules[0].validate.deny.conditions[0].operator",
	} {
		_, err := newEngine(t).Compile(object(t, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, `+rule+`}]`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", rule, err, want)
		}
	}
}

func TestInvalidErrorTellsUnsupportedFromFaulty(t *testing.T) {
	withRule := func(rule string) string {
		return clusterPolicy(`rules: [{name: r, ` + onConfigMaps + `, ` + rule + `}]`)
	}
	for policy, want := range map[string]bool{
		`{apiVersion: kyverno.io/v2, kind: ArchivePolicy, metadata: {name: p}}`:                                 true,
		withRule(`validate: {manifests: {repository: r, attestors: [{entries: [{certificates: {cert: c}}]}]}}`): true,
		withRule(`validate: {patern: {a: b}}`):                                                                  false,
		withRule(`validate: {pattern: {a: "{{ Sluice does not support }}"}}`):                                   false,
	} {
		_, err := newEngine(t).Compile(object(t, policy))
		if invalid, ok := errors.AsType[*engine.InvalidError](err); !ok || invalid.Unsupported() != want {
			t.Errorf("%s:\ngot %v, want an InvalidError with Unsupported() = %v", policy, err, want)
		}
	}
}

func TestCompileSurvivesAFaultInAnyField(t *testing.T) {
	const (
		context    = `context: [{name: v, variable: {value: a, jmesPath: a, default: a}}, {name: w, variable: {jmesPath: a}}]`
		conditions = `{all: [{key: a, operator: In, value: [a], message: a}]}`
		header     = `list: a, ` + context + `, preconditions: ` + conditions
		identity   = `apiVersion: v1, kind: Secret, namespace: a, name: a`
	)
	e := newEngine(t)
	for _, body := range []string{
		`validate: {message: a, foreach: [{` + header + `, pattern: {a: b}}, {list: a, anyPattern: [{a: b}]}, {list: a, foreach: [{list: a, deny: {conditions: ` + conditions + `}}]}]}`,
		`mutate: {targets: [{` + identity + `, selector: {matchLabels: {a: b}}}], foreach: [{list: a, foreach: [{` + header + `, patchStrategicMerge: {a: [{b: c}]}}]}]}`,
		`generate: {foreach: [{list: a, ` + identity + `, data: {a: b}}, {list: a, ` + identity + `, clone: {name: a}}, {list: a, cloneList: {kinds: [v1/Secret]}}]}`,
	} {
		policy := object(t, clusterPolicy(`rules: [{name: r, `+onConfigMaps+`, reportProperties: {a: b}, `+body+`}]`))
		if _, err := e.Compile(policy); err != nil {
			t.Fatal(err)
		}
		eachField(policy.Object["spec"], func(set func(any)) {
			for _, fault := range []any{nil, "", "{{ a[ }}", "{{}}", "{{-}}", "{{-{{a}}}}", "$(./../no)", true, []any{nil}, map[string]any{}} {
				set(fault)
				if program, err := e.Compile(policy); (program == nil) == (err == nil) {
					t.Errorf("got %v, %v for %v", program, err, policy)
				}
			}
		})
	}
}

// eachField lets visit overwrite each value below v in turn, and puts it back.
func eachField(v any, visit func(set func(any))) {
	try := func(original any, set func(any)) {
		visit(set)
		set(original)
		eachField(original, visit)
	}
	switch v := v.(type) {
	case map[string]any:
		for key, member := range v {
			try(member, func(x any) { v[key] = x })
		}
	case []any:
		for i, item := range v {
			try(item, func(x any) { v[i] = x })
		}
	}
}
