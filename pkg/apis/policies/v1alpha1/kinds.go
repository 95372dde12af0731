package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// ValidatingPolicy judges objects by CEL expressions, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=validatingpolicies,scope=Cluster,shortName=vpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="VIOLATIONS",type=integer,JSONPath=".status.violationCount"
// +kubebuilder:printcolumn:name="BLOCKED",type=integer,JSONPath=".status.resourcesBlockedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
type ValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy matches, and what it does.
	Spec policiesv1.ValidatingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status policiesv1.AutogenPolicyStatus `json:"status,omitzero,omitempty"`
}

// ValidatingPolicyList is a list of ValidatingPolicy objects.
//
// +kubebuilder:object:root=true
type ValidatingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ValidatingPolicy `json:"items"`
}

// ImageValidatingPolicy verifies the signatures of images, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=imagevalidatingpolicies,scope=Cluster,shortName=ivpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="VIOLATIONS",type=integer,JSONPath=".status.violationCount"
// +kubebuilder:printcolumn:name="BLOCKED",type=integer,JSONPath=".status.resourcesBlockedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
type ImageValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy matches, and what it does.
	Spec policiesv1.ImageValidatingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status policiesv1.AutogenPolicyStatus `json:"status,omitzero,omitempty"`
}

// ImageValidatingPolicyList is a list of ImageValidatingPolicy objects.
//
// +kubebuilder:object:root=true
type ImageValidatingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ImageValidatingPolicy `json:"items"`
}

// MutatingPolicy changes objects by CEL expressions, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=mutatingpolicies,scope=Cluster,shortName=mpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="MUTATED",type=integer,JSONPath=".status.resourcesMutatedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
type MutatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy matches, and what it does.
	Spec policiesv1.MutatingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status policiesv1.AutogenPolicyStatus `json:"status,omitzero,omitempty"`
}

// MutatingPolicyList is a list of MutatingPolicy objects.
//
// +kubebuilder:object:root=true
type MutatingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MutatingPolicy `json:"items"`
}

// GeneratingPolicy makes objects for its triggers, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=generatingpolicies,scope=Cluster,shortName=gpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="GENERATED",type=integer,JSONPath=".status.resourcesGeneratedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
type GeneratingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy matches, and what it does.
	Spec policiesv1.GeneratingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status policiesv1.PolicyStatus `json:"status,omitzero,omitempty"`
}

// GeneratingPolicyList is a list of GeneratingPolicy objects.
//
// +kubebuilder:object:root=true
type GeneratingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GeneratingPolicy `json:"items"`
}

// PolicyException exempts objects from policies of this group. Its own namespace
// does not limit which objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced
// +kubebuilder:deprecatedversion
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the policies and the objects.
	Spec policiesv1.PolicyExceptionSpec `json:"spec"`
}

// PolicyExceptionList is a list of PolicyException objects.
//
// +kubebuilder:object:root=true
type PolicyExceptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyException `json:"items"`
}
