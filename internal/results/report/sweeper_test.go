package report

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func TestAnEditIsLeftToScansOnlyIfTheyCoverTheRule(t *testing.T) {
	id := identify(ownName, "p", "r")
	for name, c := range map[string]struct {
		background bool
		operations string
		doubted    bool
	}{
		"every operation": {true, "", false},
		"creations":       {true, "CREATE", false},
		"only updates":    {true, "UPDATE", true},
		"background off":  {false, "CREATE", true},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(generation int) *catalog {
				var object unstructured.Unstructured
				if err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p, generation: %d},
					spec: {background: %t, rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap], operations: [%s]}}]}, validate: {deny: {}}}]}}`,
					generation, c.background, c.operations), &object); err != nil {
					t.Fatal(err)
				}
				program, err := engine.New(nil, engine.Options{}).Compile(&object)
				if err != nil {
					t.Fatal(err)
				}
				return &catalog{rules: map[ruleID][]*engine.Rule{id: {program.Rules[0]}}}
			}
			todo := chores{}
			NewSweeper(mustWriter(t), nil, true).survey(t.Context(), &record{subject: cart, marks: []mark{{rule: id, status: 'f'}}}, at(1), at(2), todo)
			if got := len(todo[cart]) == 1; got != c.doubted {
				t.Errorf("doubted is %t, want %t", got, c.doubted)
			}
		})
	}
}
