package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// ValidatingPolicySpec says what objects must satisfy.
type ValidatingPolicySpec struct {
	CommonSpec `json:",inline"`

	// FailurePolicy says what becomes of a request that cannot be judged. The default is Fail.
	// +kubebuilder:validation:Enum=Ignore;Fail
	FailurePolicy admissionregistrationv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// Evaluation says when the policy is evaluated, and on what.
	Evaluation Evaluation `json:"evaluation,omitzero,omitempty"`
	// Autogen says what is derived from the policy.
	Autogen ValidatingAutogen `json:"autogen,omitzero,omitempty"`
	// ValidationActions say what a violation causes. The default is Deny.
	// +kubebuilder:validation:items:Enum=Deny;Audit;Warn
	ValidationActions []admissionregistrationv1.ValidationAction `json:"validationActions,omitempty"`
	// Validations are evaluated in order, up to the first that does not hold.
	Validations []admissionregistrationv1.Validation `json:"validations,omitempty"`
}

// ValidatingAutogen says what is derived from a ValidatingPolicy.
type ValidatingAutogen struct {
	// PodControllers are those whose Pod templates are judged too.
	PodControllers PodControllers `json:"podControllers,omitzero,omitempty"`
	// ValidatingAdmissionPolicy has no effect: Sluice evaluates the policy itself.
	ValidatingAdmissionPolicy Toggle `json:"validatingAdmissionPolicy,omitzero,omitempty"`
}
