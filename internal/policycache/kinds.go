package policycache

import "k8s.io/apimachinery/pkg/runtime/schema"

// Kind is a kind of policy, in the version that the cache reads.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// Kinds returns the kinds of policy.
func Kinds() []Kind {
	kyverno := schema.GroupVersion{Group: "kyverno.io", Version: "v1"}
	return []Kind{
		{"ClusterPolicy", kyverno.WithResource("clusterpolicies")},
		{"Policy", kyverno.WithResource("policies")},
	}
}
