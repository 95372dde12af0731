package engine_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The rule builds on its own change, so leaving it to the Pods looks safe. But they would never get it.
func TestAMutationThatALaterRuleMarksAsDonePatchesTheTemplate(t *testing.T) {
	policy := clusterPolicy(`rules: [
		{name: prefix, ` + onPods + `, mutate: {patchStrategicMerge: {spec: {containers: [{name: app, image: "mirror/{{ @ }}"}]}}},
			preconditions: {all: [{key: "{{ request.object.metadata.labels.done || '' }}", operator: NotEquals, value: "yes"}]}},
		{name: mark, ` + onPods + `, mutate: {patchStrategicMerge: {metadata: {labels: {done: "yes"}}}}}]`)
	want := controllersOf(`{metadata: {labels: {a: b, done: "yes"}}, spec: {containers: [{name: app, image: mirror/a}]}}`)
	for i, controller := range controllersOf(`{metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: a}]}}`) {
		response := mutateWith(t, engineWithSchemas(t), review{object: controller}, policy)
		if diff := cmp.Diff(object(t, want[i]), response.Mutated.Object()); diff != "" {
			t.Error(diff)
		}
	}
}
