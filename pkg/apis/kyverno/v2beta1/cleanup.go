package v2beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// ClusterCleanupPolicy deletes objects on a schedule, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clustercleanuppolicies,scope=Cluster,shortName=ccleanpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="SCHEDULE",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="LAST RUN",type=date,JSONPath=".status.lastRun.endTime"
// +kubebuilder:printcolumn:name="DELETED",type=integer,JSONPath=".status.lastRun.deletedCount"
// +kubebuilder:printcolumn:name="FAILED",type=integer,JSONPath=".status.lastRun.failedCount"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterCleanupPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy deletes, and when.
	Spec kyvernov2.CleanupPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status kyvernov2.CleanupPolicyStatus `json:"status,omitzero,omitempty"`
}

// ClusterCleanupPolicyList is a list of ClusterCleanupPolicy objects.
//
// +kubebuilder:object:root=true
type ClusterCleanupPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterCleanupPolicy `json:"items"`
}

// CleanupPolicy deletes objects on a schedule, in its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=cleanuppolicies,scope=Namespaced,shortName=cleanpol,categories=kyverno
// +kubebuilder:deprecatedversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="SCHEDULE",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="LAST RUN",type=date,JSONPath=".status.lastRun.endTime"
// +kubebuilder:printcolumn:name="DELETED",type=integer,JSONPath=".status.lastRun.deletedCount"
// +kubebuilder:printcolumn:name="FAILED",type=integer,JSONPath=".status.lastRun.failedCount"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type CleanupPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy deletes, and when.
	Spec kyvernov2.CleanupPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status kyvernov2.CleanupPolicyStatus `json:"status,omitzero,omitempty"`
}

// CleanupPolicyList is a list of CleanupPolicy objects.
//
// +kubebuilder:object:root=true
type CleanupPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CleanupPolicy `json:"items"`
}
