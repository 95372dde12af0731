package v1

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// DeletingPolicy deletes the objects that CEL expressions pick, on a schedule, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=deletingpolicies,scope=Cluster,shortName=dpol,categories=kyverno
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
	Spec DeletingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status DeletingPolicyStatus `json:"status,omitzero,omitempty"`
}

// DeletingPolicyList is a list of DeletingPolicy objects.
//
// +kubebuilder:object:root=true
type DeletingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DeletingPolicy `json:"items"`
}

// NamespacedDeletingPolicy deletes the objects that CEL expressions pick, on a schedule, in its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=namespaceddeletingpolicies,scope=Namespaced,shortName=ndpol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:printcolumn:name="SCHEDULE",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="LAST RUN",type=date,JSONPath=".status.lastRun.endTime"
// +kubebuilder:printcolumn:name="DELETED",type=integer,JSONPath=".status.lastRun.deletedCount"
// +kubebuilder:printcolumn:name="FAILED",type=integer,JSONPath=".status.lastRun.failedCount"
type NamespacedDeletingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the policy deletes, and when.
	Spec DeletingPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status DeletingPolicyStatus `json:"status,omitzero,omitempty"`
}

// NamespacedDeletingPolicyList is a list of NamespacedDeletingPolicy objects.
//
// +kubebuilder:object:root=true
type NamespacedDeletingPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NamespacedDeletingPolicy `json:"items"`
}

// DeletingPolicySpec says what a policy deletes, and when.
type DeletingPolicySpec struct {
	// Schedule says when the policy runs, in cron format and in UTC.
	Schedule string `json:"schedule"`
	// DeletionPropagationPolicy is sent with each delete. Without it, the resource's own default holds.
	// +kubebuilder:validation:Enum=Foreground;Background;Orphan
	DeletionPropagationPolicy *metav1.DeletionPropagation `json:"deletionPropagationPolicy,omitempty"`
	// MatchConstraints select the objects to judge. Their operations play no part.
	MatchConstraints *admissionregistrationv1.MatchResources `json:"matchConstraints,omitempty"`
	// Conditions must all hold for an object to be deleted.
	Conditions []admissionregistrationv1.MatchCondition `json:"conditions,omitempty"`
	// Variables are evaluated for each object when they are first read, and may read earlier ones.
	Variables []admissionregistrationv1.Variable `json:"variables,omitempty"`
}

// DeletingPolicyStatus says whether a policy is in force, and what its last run did.
type DeletingPolicyStatus struct {
	kyvernov2.ScheduleStatus `json:",inline"`

	// ConditionStatus holds the condition Ready, which is true when the policy will run as scheduled.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitzero,omitempty"`
}
