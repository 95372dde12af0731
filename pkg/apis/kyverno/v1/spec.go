package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Spec is the body of a ClusterPolicy or a Policy.
type Spec struct {
	// Rules are evaluated in order.
	Rules []Rule `json:"rules,omitempty"`
	// ApplyRules set to One stops at the first rule that passes or fails. The default is
	// All.
	ApplyRules ApplyRulesType `json:"applyRules,omitempty"`
	// Admission says whether the policy judges admission requests.
	// +kubebuilder:default=true
	Admission *bool `json:"admission,omitempty"`
	// Background says whether the policy judges stored objects.
	// +kubebuilder:default=true
	Background *bool `json:"background,omitempty"`
	// EmitWarning returns Audit violations and applied mutations to the client as
	// warnings.
	// +kubebuilder:default=false
	EmitWarning *bool `json:"emitWarning,omitempty"`
	// WebhookConfiguration tunes the webhook that serves the policy.
	WebhookConfiguration *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
	// UseServerSideApply makes generate rules write with server-side apply.
	UseServerSideApply bool `json:"useServerSideApply,omitempty"`

	// FailurePolicy is the older form of webhookConfiguration.failurePolicy.
	FailurePolicy FailurePolicyType `json:"failurePolicy,omitempty"`
	// WebhookTimeoutSeconds is the older form of webhookConfiguration.timeoutSeconds.
	WebhookTimeoutSeconds *int32 `json:"webhookTimeoutSeconds,omitempty"`
	// ValidationFailureAction applies to validate rules that have no failureAction.
	// +kubebuilder:validation:Enum=audit;enforce;Audit;Enforce
	// +kubebuilder:default=Audit
	ValidationFailureAction ValidationFailureAction `json:"validationFailureAction,omitempty"`
	// ValidationFailureActionOverrides is the older form of
	// validate.failureActionOverrides.
	ValidationFailureActionOverrides []ValidationFailureActionOverride `json:"validationFailureActionOverrides,omitempty"`
	// MutateExistingOnPolicyUpdate applies to mutate rules that do not set their own.
	MutateExistingOnPolicyUpdate bool `json:"mutateExistingOnPolicyUpdate,omitempty"`
	// GenerateExisting applies to generate rules that do not set their own.
	GenerateExisting bool `json:"generateExisting,omitempty"`
	// GenerateExistingOnPolicyUpdate is obsolete, and refused. Use
	// generate.generateExisting.
	GenerateExistingOnPolicyUpdate *bool `json:"generateExistingOnPolicyUpdate,omitempty"`
	// SchemaValidation is obsolete, and has no effect.
	SchemaValidation *bool `json:"schemaValidation,omitempty"`
}

// ApplyRulesType says how many of a policy's rules are applied.
//
// +kubebuilder:validation:Enum=All;One
type ApplyRulesType string

// The values of ApplyRulesType.
const (
	ApplyAll ApplyRulesType = "All"
	ApplyOne ApplyRulesType = "One"
)

// FailurePolicyType says what becomes of a request that cannot be judged.
//
// +kubebuilder:validation:Enum=Ignore;Fail
type FailurePolicyType string

// The values of FailurePolicyType.
const (
	Ignore FailurePolicyType = "Ignore"
	Fail   FailurePolicyType = "Fail"
)

// WebhookConfiguration tunes the webhook that serves a policy.
type WebhookConfiguration struct {
	// FailurePolicy says whether an error refuses the request. The default is Fail.
	FailurePolicy FailurePolicyType `json:"failurePolicy,omitempty"`
	// TimeoutSeconds is how long the API server waits, from 1 to 30. The default is 10.
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
	// MatchConditions are CEL expressions that must all be true for the policy to apply.
	MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions,omitempty"`
}

// ValidationFailureAction says whether a violation denies the request.
type ValidationFailureAction string

// The values of ValidationFailureAction. Older fields also take them in lower case.
const (
	Audit   ValidationFailureAction = "Audit"
	Enforce ValidationFailureAction = "Enforce"
)

// ValidationFailureActionOverride sets the failure action for some namespaces.
type ValidationFailureActionOverride struct {
	// Action is the failure action in those namespaces.
	// +kubebuilder:validation:Enum=audit;enforce;Audit;Enforce
	Action ValidationFailureAction `json:"action,omitempty"`
	// Namespaces are names, with * and ? as wildcards.
	Namespaces []string `json:"namespaces,omitempty"`
	// NamespaceSelector picks namespaces by label.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}
