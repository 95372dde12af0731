package report

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func TestAnEditIsLeftToScansOnlyIfTheyCoverTheRule(t *testing.T) {
	id := ruleIDOf(ownName, "p", "r")
	for name, c := range map[string]struct {
		background bool
		operations string
		edited     bool
	}{
		"every operation": {true, "", false},
		"creations":       {true, "CREATE", false},
		"only updates":    {true, "UPDATE", true},
		"background off":  {false, "CREATE", true},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(generation int) *reportedRules {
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
				return &reportedRules{rules: map[ruleID][]*engine.Rule{id: {program.Rules[0]}}}
			}
			stale := staleReports{}
			NewSweeper(mustWriter(t), nil, true).inspect(t.Context(), &record{subject: cart, digests: []resultDigest{{rule: id, status: 'f'}}}, at(1), at(2), stale)
			if got := len(stale[cart]) == 1; got != c.edited {
				t.Errorf("edited is %t, want %t", got, c.edited)
			}
		})
	}
}
