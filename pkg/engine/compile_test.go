package engine_test

import (
	"strings"
	"testing"
)

func TestCompileNamesTheFault(t *testing.T) {
	for rule, want := range map[string]string{
		`verifyImages: [{imageReferences: ["*"]}]`:                             "spec.rules[0].verifyImages: Forbidden: Sluice does not support this field",
		`validate: {manifests: {}}`:                                            "spec.rules[0].validate.manifests: Forbidden: Sluice does not support this field",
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
