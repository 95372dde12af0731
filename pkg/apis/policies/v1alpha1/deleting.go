package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// DeletingPolicy deletes the objects that CEL expressions pick, on a schedule, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=deletingpolicies,scope=Cluster,shortName=dpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="SCHEDULE",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="LAST RUN",type=date,JSONPath=".status.lastRun.endTime"
// +kubebuilder:printcolumn:name="DELETED",type=integer,JSONPath=".status.lastRun.deletedCount"
// +kubebuilder:printcolumn:name="FAILED",type=integer,JSONPath=".status.lastRun.failedCount"
type DeletingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy deletes, and when.
	Spec policiesv1.DeletingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status policiesv1.DeletingPolicyStatus `json:"status,omitzero,omitempty"`
}

// DeletingPolicyList is a list of DeletingPolicy objects.
//
// +kubebuilder:object:root=true
type DeletingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DeletingPolicy `json:"items"`
}
