package policycache

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Kind is a kind of policy or exception, in the version that the cache reads.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
	// Generates says that a policy of the kind can have generate rules.
	Generates bool
}

// celVersion is the stored one, which Events then name.
var celVersion = schema.GroupVersion{Group: policiesv1.GroupName, Version: "v1beta1"}

// Kinds returns the kinds of policy.
func Kinds() []Kind {
	return []Kind{
		{Name: kyvernov1.ClusterPolicyKind, Resource: kyvernov1.ClusterPolicyResource, Generates: true},
		{Name: kyvernov1.PolicyKind, Resource: kyvernov1.PolicyResource, Generates: true},
		{Name: policiesv1.ValidatingPolicyKind, Resource: celVersion.WithResource("validatingpolicies")},
		{Name: policiesv1.MutatingPolicyKind, Resource: celVersion.WithResource("mutatingpolicies")},
		{Name: policiesv1.GeneratingPolicyKind, Resource: celVersion.WithResource("generatingpolicies"), Generates: true},
		{Name: policiesv1.NamespacedValidatingPolicyKind, Resource: celVersion.WithResource("namespacedvalidatingpolicies")},
		{Name: policiesv1.NamespacedMutatingPolicyKind, Resource: celVersion.WithResource("namespacedmutatingpolicies")},
		{Name: policiesv1.NamespacedGeneratingPolicyKind, Resource: celVersion.WithResource("namespacedgeneratingpolicies"), Generates: true},
	}
}

// ExceptionKinds returns the kinds of exception. Both have the same Name.
func ExceptionKinds() []Kind {
	return []Kind{
		{Name: kyvernov2.PolicyExceptionKind, Resource: kyvernov2.PolicyExceptionResource},
		{Name: policiesv1.PolicyExceptionKind, Resource: celVersion.WithResource("policyexceptions")},
	}
}

// RefOf names a policy, in the version that the cache reads.
func RefOf(policy engine.Key) engine.Ref {
	ref := engine.Ref{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
	for _, kind := range Kinds() {
		if kind.Name == policy.Kind {
			ref.APIVersion = kind.Resource.GroupVersion().String()
		}
	}
	return ref
}
