package v1

// The group and kinds of this package.
const (
	GroupName = "policies.kyverno.io"

	ValidatingPolicyKind                = "ValidatingPolicy"
	NamespacedValidatingPolicyKind      = "NamespacedValidatingPolicy"
	ImageValidatingPolicyKind           = "ImageValidatingPolicy"
	NamespacedImageValidatingPolicyKind = "NamespacedImageValidatingPolicy"
	MutatingPolicyKind                  = "MutatingPolicy"
	NamespacedMutatingPolicyKind        = "NamespacedMutatingPolicy"
	GeneratingPolicyKind                = "GeneratingPolicy"
	NamespacedGeneratingPolicyKind      = "NamespacedGeneratingPolicy"
	DeletingPolicyKind                  = "DeletingPolicy"
	NamespacedDeletingPolicyKind        = "NamespacedDeletingPolicy"
	PolicyExceptionKind                 = "PolicyException"
)

// The modes of evaluation.
const (
	ModeKubernetes = "Kubernetes"
	ModeJSON       = "JSON"
)
