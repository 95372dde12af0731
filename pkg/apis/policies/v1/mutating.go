package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// MutatingPolicySpec says how objects are changed.
type MutatingPolicySpec struct {
	CommonSpec `json:",inline"`

	// FailurePolicy says what becomes of a request that cannot be mutated. The default is Fail.
	// +kubebuilder:validation:Enum=Ignore;Fail
	FailurePolicy admissionregistrationv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// Evaluation says when the policy is evaluated, and on what.
	Evaluation MutatingEvaluation `json:"evaluation,omitzero,omitempty"`
	// Autogen says what is derived from the policy.
	Autogen MutatingAutogen `json:"autogen,omitzero,omitempty"`
	// Mutations are applied in order, each to the result of the one before.
	Mutations []admissionregistrationv1.Mutation `json:"mutations,omitempty"`
	// ReinvocationPolicy is Never, or IfNeeded to run again after a later mutation.
	ReinvocationPolicy admissionregistrationv1.ReinvocationPolicyType `json:"reinvocationPolicy,omitempty"`
	// TargetMatchConstraints select the existing objects that are changed, in
	// place of the request's.
	TargetMatchConstraints *TargetMatchConstraints `json:"targetMatchConstraints,omitempty"`
	// TargetMatchConditions must all hold for a target to be changed.
	TargetMatchConditions []admissionregistrationv1.MatchCondition `json:"targetMatchConditions,omitempty"`
}

// MutatingEvaluation says when a MutatingPolicy is evaluated, and on what.
type MutatingEvaluation struct {
	Evaluation `json:",inline"`

	// MutateExisting also changes stored objects. It is off by default.
	MutateExisting Toggle `json:"mutateExisting,omitzero,omitempty"`
	// SkipBackgroundRequests ignores the requests that Sluice makes itself. The default is true.
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
	// UseServerSideApply lets an apply configuration replace atomic values.
	UseServerSideApply bool `json:"useServerSideApply,omitempty"`
}

// MutatingAutogen says what is derived from a MutatingPolicy.
type MutatingAutogen struct {
	// PodControllers are those whose Pod templates are changed too.
	PodControllers PodControllers `json:"podControllers,omitzero,omitempty"`
	// MutatingAdmissionPolicy has no effect: Sluice evaluates the policy itself.
	MutatingAdmissionPolicy Toggle `json:"mutatingAdmissionPolicy,omitzero,omitempty"`
}

// TargetMatchConstraints select existing objects, by rules or by an expression.
type TargetMatchConstraints struct {
	admissionregistrationv1.MatchResources `json:",inline"`

	// Expression gives the target, or a list of them, as resource.Get and resource.List do.
	Expression string `json:"expression,omitempty"`
}
