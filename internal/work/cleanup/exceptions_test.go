package cleanup

import (
	"testing"
	"time"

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

func TestHasExpired(t *testing.T) {
	now := time.Date(2031, time.April, 9, 0, 0, 0, 0, time.UTC)
	for expiresAt, want := range map[string]bool{"2031-04-08T23:59:59Z": true, "2031-04-09T00:00:01Z": false, "soon": false, "": false} {
		exception := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"expiresAt": expiresAt}}}
		if got := hasExpired(&exception, now); got != want {
			t.Errorf("%q: got %t", expiresAt, got)
		}
	}
}
