package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// CommonSpec is what the specs of all policy kinds have.
type CommonSpec struct {
	// MatchConstraints select the requests that the policy applies to.
	MatchConstraints *admissionregistrationv1.MatchResources `json:"matchConstraints,omitempty"`
	// MatchConditions must all hold for the policy to apply.
	MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions,omitempty"`
	// Variables are evaluated when they are first read, and may read earlier ones.
	Variables []admissionregistrationv1.Variable `json:"variables,omitempty"`
	// AuditAnnotations become properties of the policy's results in reports.
	AuditAnnotations []admissionregistrationv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	// WebhookConfiguration tunes the webhook that evaluates the policy.
	WebhookConfiguration *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
}

// WebhookConfiguration tunes the webhook that evaluates a policy.
type WebhookConfiguration struct {
	// TimeoutSeconds is how long the API server waits, from 1 to 30.
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
}

// Toggle switches a feature on or off.
type Toggle struct {
	// Enabled says whether the feature is on.
	Enabled *bool `json:"enabled,omitempty"`
}

// Or returns Enabled, or fallback if that is not set.
func (t Toggle) Or(fallback bool) bool {
	if t.Enabled == nil {
		return fallback
	}
	return *t.Enabled
}

// Evaluation says when a policy is evaluated, and on what.
type Evaluation struct {
	// Mode is Kubernetes, the default, or JSON for any payload on the command line.
	Mode string `json:"mode,omitempty"`
	// Admission evaluates requests. It is on by default.
	Admission Toggle `json:"admission,omitzero,omitempty"`
	// Background scans stored objects for reports. It is on by default.
	Background Toggle `json:"background,omitzero,omitempty"`
}

// PodControllers are those whose Pod templates a policy for Pods also covers.
type PodControllers struct {
	// Controllers are among daemonsets, deployments, replicasets, statefulsets,
	// jobs and cronjobs. The default is all, and an empty list is none.
	// +optional
	Controllers []string `json:"controllers,omitzero"`
}
