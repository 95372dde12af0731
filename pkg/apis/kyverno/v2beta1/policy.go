package v2beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// ClusterPolicy is a set of rules for objects anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clusterpolicies,scope=Cluster,shortName=cpol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="ADMISSION",type=boolean,JSONPath=".spec.admission"
// +kubebuilder:printcolumn:name="BACKGROUND",type=boolean,JSONPath=".spec.background"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="VIOLATIONS",type=integer,JSONPath=".status.violationCount"
// +kubebuilder:printcolumn:name="BLOCKED",type=integer,JSONPath=".status.resourcesBlockedCount"
// +kubebuilder:printcolumn:name="MUTATED",type=integer,JSONPath=".status.resourcesMutatedCount"
// +kubebuilder:printcolumn:name="GENERATED",type=integer,JSONPath=".status.resourcesGeneratedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="FAILURE POLICY",type=string,JSONPath=".spec.failurePolicy",priority=1
// +kubebuilder:printcolumn:name="VALIDATE",type=integer,JSONPath=".status.rulecount.validate",priority=1
// +kubebuilder:printcolumn:name="MUTATE",type=integer,JSONPath=".status.rulecount.mutate",priority=1
// +kubebuilder:printcolumn:name="GENERATE",type=integer,JSONPath=".status.rulecount.generate",priority=1
// +kubebuilder:printcolumn:name="VERIFY IMAGES",type=integer,JSONPath=".status.rulecount.verifyimages",priority=1
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].message`
type ClusterPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the rules and how they are applied.
	Spec kyvernov1.Spec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status kyvernov1.PolicyStatus `json:"status,omitzero,omitempty"`
}

// ClusterPolicyList is a list of ClusterPolicy objects.
//
// +kubebuilder:object:root=true
type ClusterPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterPolicy `json:"items"`
}

// Policy is a set of rules for the objects of its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policies,scope=Namespaced,shortName=pol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="ADMISSION",type=boolean,JSONPath=".spec.admission"
// +kubebuilder:printcolumn:name="BACKGROUND",type=boolean,JSONPath=".spec.background"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="APPLIED",type=integer,JSONPath=".status.rulesAppliedCount"
// +kubebuilder:printcolumn:name="VIOLATIONS",type=integer,JSONPath=".status.violationCount"
// +kubebuilder:printcolumn:name="BLOCKED",type=integer,JSONPath=".status.resourcesBlockedCount"
// +kubebuilder:printcolumn:name="MUTATED",type=integer,JSONPath=".status.resourcesMutatedCount"
// +kubebuilder:printcolumn:name="GENERATED",type=integer,JSONPath=".status.resourcesGeneratedCount"
// +kubebuilder:printcolumn:name="ERRORS",type=integer,JSONPath=".status.rulesFailedCount",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="FAILURE POLICY",type=string,JSONPath=".spec.failurePolicy",priority=1
// +kubebuilder:printcolumn:name="VALIDATE",type=integer,JSONPath=".status.rulecount.validate",priority=1
// +kubebuilder:printcolumn:name="MUTATE",type=integer,JSONPath=".status.rulecount.mutate",priority=1
// +kubebuilder:printcolumn:name="GENERATE",type=integer,JSONPath=".status.rulecount.generate",priority=1
// +kubebuilder:printcolumn:name="VERIFY IMAGES",type=integer,JSONPath=".status.rulecount.verifyimages",priority=1
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].message`
type Policy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the rules and how they are applied.
	Spec kyvernov1.Spec `json:"spec"`
	// Status says whether the policy is in force, and what it has done.
	Status kyvernov1.PolicyStatus `json:"status,omitzero,omitempty"`
}

// PolicyList is a list of Policy objects.
//
// +kubebuilder:object:root=true
type PolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Policy `json:"items"`
}
