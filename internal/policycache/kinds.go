package policycache

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// Kind is a kind of policy or exception, in the version that the cache reads.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// celVersion is the stored one, which Events then name.
var celVersion = schema.GroupVersion{Group: policiesv1.GroupName, Version: "v1beta1"}

// Kinds returns the kinds of policy.
func Kinds() []Kind {
	return []Kind{
		{kyvernov1.ClusterPolicyKind, kyvernov1.ClusterPolicyResource},
		{kyvernov1.PolicyKind, kyvernov1.PolicyResource},
		{policiesv1.ValidatingPolicyKind, celVersion.WithResource("validatingpolicies")},
		{policiesv1.MutatingPolicyKind, celVersion.WithResource("mutatingpolicies")},
		{policiesv1.GeneratingPolicyKind, celVersion.WithResource("generatingpolicies")},
		{policiesv1.NamespacedValidatingPolicyKind, celVersion.WithResource("namespacedvalidatingpolicies")},
		{policiesv1.NamespacedMutatingPolicyKind, celVersion.WithResource("namespacedmutatingpolicies")},
		{policiesv1.NamespacedGeneratingPolicyKind, celVersion.WithResource("namespacedgeneratingpolicies")},
	}
}

// ExceptionKinds returns the kinds of exception. Both have the same Name.
func ExceptionKinds() []Kind {
	return []Kind{
		{kyvernov2.PolicyExceptionKind, kyvernov2.PolicyExceptionResource},
		{policiesv1.PolicyExceptionKind, celVersion.WithResource("policyexceptions")},
	}
}
