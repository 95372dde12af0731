package policycache

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// Kind is a kind of policy or exception, in the version that the cache reads.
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

// ExceptionKinds returns the kinds of exception.
func ExceptionKinds() []Kind {
	return []Kind{{kyvernov2.PolicyExceptionKind, kyvernov2.PolicyExceptionResource}}
}
