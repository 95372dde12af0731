package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The Ready condition of a policy, and its reasons.
const (
	ConditionReady  = "Ready"
	ReasonSucceeded = "Succeeded"
	ReasonFailed    = "Failed"
)

// PolicyStatus says whether a policy is in force, and what it has done.
type PolicyStatus struct {
	Counts `json:",inline"`

	// Conditions hold Ready, which is true when a request sent now is judged by the
	// policy.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Autogen holds the rules derived for Pod controllers.
	Autogen AutogenStatus `json:"autogen,omitempty"`
	// RuleCount counts the written rules by type.
	RuleCount RuleCountStatus `json:"rulecount,omitempty"`
	// ValidatingAdmissionPolicy says whether one was made from the policy.
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyStatus `json:"validatingadmissionpolicy,omitempty"`
	// RuleStatus has the counts of each rule that has been evaluated.
	RuleStatus []RuleStatus `json:"ruleStatus,omitempty"`
	// Writers record the last counts that each recent Sluice process added, so
	// that a repeated write adds nothing. The latest comes last.
	Writers []StatusWriter `json:"writers,omitempty"`
	// Ready is obsolete. See conditions.
	Ready *bool `json:"ready,omitempty"`
}

// Counts add up the results of a policy or of one rule. Dry runs count nothing.
type Counts struct {
	// RulesAppliedCount is how often a rule passed, or did its work.
	// +optional
	RulesAppliedCount int64 `json:"rulesAppliedCount"`
	// RulesFailedCount is how often a rule ended in an error.
	// +optional
	RulesFailedCount int64 `json:"rulesFailedCount"`
	// ViolationCount is how often an object broke a rule.
	// +optional
	ViolationCount int64 `json:"violationCount"`
	// ResourcesBlockedCount is how many requests were denied.
	// +optional
	ResourcesBlockedCount int64 `json:"resourcesBlockedCount"`
	// ResourcesMutatedCount is how often an object was changed.
	// +optional
	ResourcesMutatedCount int64 `json:"resourcesMutatedCount"`
	// ResourcesGeneratedCount is how many objects were created.
	// +optional
	ResourcesGeneratedCount int64 `json:"resourcesGeneratedCount"`
	// AverageExecutionTime is the mean time of an evaluation, such as 12.5µs.
	AverageExecutionTime string `json:"averageExecutionTime,omitempty"`
	// EvaluationCount is how often a rule was evaluated, skips included.
	EvaluationCount int64 `json:"evaluationCount,omitempty"`
	// ExecutionNanoseconds is the time that all evaluations took together.
	ExecutionNanoseconds int64 `json:"executionNanoseconds,omitempty"`
}

// StatusWriter is the last addition that one process made to a policy's counts.
type StatusWriter struct {
	// ID is chosen by the process when it starts.
	ID string `json:"id"`
	// Sequence rises with each addition.
	Sequence int64 `json:"sequence"`
}

// RuleStatus has the counts of one rule.
type RuleStatus struct {
	// Name is the rule's name.
	Name string `json:"ruleName"`

	Counts `json:",inline"`
}

// AutogenStatus holds the rules derived for Pod controllers.
type AutogenStatus struct {
	// The schema of a rule is left out here, to keep the CRD within the size
	// that kubectl apply can record.

	// Rules are the derived rules, in full.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Rules []Rule `json:"rules,omitempty"`
}

// RuleCountStatus counts a policy's written rules by type.
type RuleCountStatus struct {
	// Validate is the number of validate rules.
	Validate int `json:"validate"`
	// Generate is the number of generate rules.
	Generate int `json:"generate"`
	// Mutate is the number of mutate rules, with or without targets.
	Mutate int `json:"mutate"`
	// VerifyImages is the number of verifyImages rules.
	VerifyImages int `json:"verifyimages"`
}

// ValidatingAdmissionPolicyStatus says whether a ValidatingAdmissionPolicy was
// made from a policy.
type ValidatingAdmissionPolicyStatus struct {
	// Generated is true if one was made.
	Generated bool `json:"generated"`
	// Message says why not.
	Message string `json:"message"`
}
