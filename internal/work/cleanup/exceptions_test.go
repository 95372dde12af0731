package cleanup

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

func TestNamesPolicy(t *testing.T) {
	deleting := engine.Key{Kind: "DeletingPolicy", Name: "p"}
	inShop := engine.Key{Kind: "CleanupPolicy", Namespace: "shop", Name: "p"}
	for _, c := range []struct {
		spec   string
		policy engine.Key
		want   bool
	}{
		{`{policyRefs: [7, {kind: DeletingPolicy, name: p}], matchConditions: broken}`, deleting, true},
		{`{policyRefs: [{kind: ValidatingPolicy, name: p}, {kind: DeletingPolicy, name: q}]}`, deleting, false},
		{`{exceptions: [{policyName: p}]}`, deleting, false},
		{`{exceptions: [{policyName: p}]}`, engine.Key{Kind: "ClusterCleanupPolicy", Name: "p"}, true},
		{`{exceptions: [{policyName: p}]}`, inShop, false},
		{`{exceptions: [{policyName: shop/p}]}`, inShop, true},
		{`null`, inShop, false},
	} {
		var exception unstructured.Unstructured
		if err := yaml.Unmarshal([]byte("spec: "+c.spec), &exception.Object); err != nil {
			t.Fatal(err)
		}
		if got := namesPolicy(&exception, c.policy); got != c.want {
			t.Errorf("%s names %s %s: got %t", c.spec, c.policy.Kind, c.policy, got)
		}
	}
}
