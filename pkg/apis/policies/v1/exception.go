package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PolicyExceptionSpec says which requests are excepted from which policies.
type PolicyExceptionSpec struct {
	// PolicyRefs name the policies.
	PolicyRefs []PolicyRef `json:"policyRefs"`
	// MatchConditions must all hold for the exception to apply.
	MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions,omitempty"`
	// Images make the exception partial: the policy runs, and reads them in exceptions.allowedImages.
	Images []string `json:"images,omitempty"`
	// AllowedValues make the exception partial: the policy runs, and reads them in exceptions.allowedValues.
	AllowedValues []string `json:"allowedValues,omitempty"`
	// ReportResult is the result of an excepted policy: skip, the default, or pass.
	// +kubebuilder:validation:Enum=skip;pass
	ReportResult string `json:"reportResult,omitempty"`
	// ExpiresAt is when the exception ceases to apply.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Properties are notes, such as a reason or a ticket.
	Properties map[string]string `json:"properties,omitempty"`
	// EvaluationMode has no effect: the exception is evaluated as its policy is.
	EvaluationMode string `json:"evaluationMode,omitempty"`
}

// PolicyRef names a policy. For a namespaced kind, it names those of all namespaces.
type PolicyRef struct {
	// Name is the policy's name.
	Name string `json:"name"`
	// Kind is the policy's kind.
	Kind string `json:"kind"`
}
