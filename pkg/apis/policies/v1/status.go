package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// The conditions that make a policy ready.
const (
	// ConditionWebhookConfigured is true when a request sent now is judged by the policy.
	ConditionWebhookConfigured = "WebhookConfigured"
	// ConditionRBACPermissionsGranted is true when Sluice may read the objects that
	// the policy matches. Requests are judged without it.
	ConditionRBACPermissionsGranted = "RBACPermissionsGranted"
)

// PolicyStatus says whether a policy is in force, and what it has done.
type PolicyStatus struct {
	kyvernov1.Counts `json:",inline"`

	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitzero,omitempty"`
	// RuleStatus has the counts of the policy as written, and of each variant for
	// Pod controllers.
	RuleStatus []kyvernov1.RuleStatus `json:"ruleStatus,omitempty"`
	// Writers record the last counts that each recent Sluice process added, so
	// that a repeated write adds nothing. The latest comes last.
	Writers []kyvernov1.StatusWriter `json:"writers,omitempty"`
}

// ConditionStatus holds a policy's conditions.
type ConditionStatus struct {
	// Ready is true when neither WebhookConfigured nor RBACPermissionsGranted is false.
	Ready *bool `json:"ready,omitempty"`
	// Conditions are those two, and BackgroundFailing while background work fails.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Message is where Kyverno says why it made no native policy. Sluice does not set it.
	Message string `json:"message,omitempty"`
}

// AutogenPolicyStatus is the status of a kind that has variants for Pod controllers.
type AutogenPolicyStatus struct {
	PolicyStatus `json:",inline"`

	// Autogen holds the variants.
	Autogen AutogenStatus `json:"autogen,omitempty"`
	// Generated says that a native admission policy stands in for this one. Sluice makes none.
	// +optional
	Generated bool `json:"generated"`
}

// AutogenStatus holds a policy's variants for Pod controllers.
type AutogenStatus struct {
	// Configs has the variant for CronJobs under cronjobs, and the other under defaults.
	Configs map[string]AutogenConfig `json:"configs,omitempty"`
}

// AutogenConfig is one variant.
type AutogenConfig struct {
	// Spec is the policy's, rewritten for the targets.
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec runtime.RawExtension `json:"spec"`
	// Targets are the controllers that it matches.
	Targets []AutogenTarget `json:"targets,omitempty"`
}

// AutogenTarget is a kind of Pod controller.
type AutogenTarget struct {
	Group    string `json:"group,omitempty"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
	Kind     string `json:"kind"`
}
