package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Rule picks requests or objects, and does exactly one of validate, mutate,
// generate and verifyImages.
type Rule struct {
	// Name is unique within the policy.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Context declares variables, which are loaded when first used.
	Context []ContextEntry `json:"context,omitempty"`
	// ReportProperties are copied to the rule's results in reports.
	ReportProperties map[string]string `json:"reportProperties,omitempty"`
	// Match says what the rule applies to.
	Match MatchResources `json:"match"`
	// Exclude takes away from what match picks.
	Exclude *MatchResources `json:"exclude,omitempty"`
	// ImageExtractors say, by kind, where verifyImages finds images.
	ImageExtractors map[string][]ImageExtractor `json:"imageExtractors,omitempty"`
	// Preconditions must hold, or the rule is skipped: {any, all}, or a list meaning all.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *apiextensionsv1.JSON `json:"preconditions,omitempty"`
	// CELPreconditions must all be true, or a validate.cel rule is skipped.
	CELPreconditions []admissionregistrationv1.MatchCondition `json:"celPreconditions,omitempty"`
	// Mutate changes the request's object, or other objects.
	Mutate *Mutation `json:"mutate,omitempty"`
	// Validate checks the object.
	Validate *Validation `json:"validate,omitempty"`
	// Generate creates other objects.
	Generate *Generation `json:"generate,omitempty"`
	// VerifyImages checks image signatures and attestations.
	VerifyImages []ImageVerification `json:"verifyImages,omitempty"`
	// SkipBackgroundRequests keeps Sluice's own writes from triggering generate and
	// mutate-existing rules.
	// +kubebuilder:default=true
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
}
