package policycache

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

// This policy needs no converted webhook, but an edit may make it need one. A
// replica that has yet to load that edit must serve the path all the same.
func TestAPolicysOwnRouteAlwaysHasAConvertedTwin(t *testing.T) {
	const manifest = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: own}, spec: {
		webhookConfiguration: {matchConditions: [{name: always, expression: "true"}]},
		rules: [
			{name: a, match: {any: [{resources: {kinds: [ConfigMap]}}]}, validate: {pattern: {data: {a: b}}}},
			{name: b, match: {any: [{resources: {kinds: [ConfigMap]}}]}, mutate: {patchStrategicMerge: {data: {a: b}}}}]}}`
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &object.Object); err != nil {
		t.Fatal(err)
	}
	program, err := engine.New(nil, engine.Options{}).Compile(object)
	if err != nil {
		t.Fatal(err)
	}
	snapshot := NewSnapshot(Entry{Key: program.Key, Program: program})
	for _, verb := range []string{"validate", "mutate"} {
		path := "/" + verb + "/fail/" + groupOf(program.Key) + "/converted"
		if set := snapshot.Route(path); set == nil || len(set.Programs()) != 1 {
			t.Errorf("%s does not serve the policy", path)
		}
		if NewSnapshot().Route(path) != nil {
			t.Errorf("%s is known to a replica that lacks the policy", path)
		}
	}
	for _, path := range []string{"/validate/fail/converted", "/mutate/ignore/mpol-converted"} {
		if set := snapshot.Route(path); set == nil || len(set.Programs()) != 0 {
			t.Errorf("the shared path %s is not served, or has the policy", path)
		}
	}
}
