package v2

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
)

// The kinds of cleanup policy.
const (
	ClusterCleanupPolicyKind = "ClusterCleanupPolicy"
	CleanupPolicyKind        = "CleanupPolicy"
)

// DryRunAnnotation makes a cleanup or deleting policy only report what it would delete, if it is "true".
const DryRunAnnotation = "sluice.dev/dry-run"

// ClusterCleanupPolicy deletes objects on a schedule, anywhere in the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clustercleanuppolicies,scope=Cluster,shortName=ccleanpol,categories=kyverno
// +kubebuilder:storageversion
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
	Spec CleanupPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status CleanupPolicyStatus `json:"status,omitzero,omitempty"`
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
// +kubebuilder:storageversion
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
	Spec CleanupPolicySpec `json:"spec"`
	// Status says whether the policy is in force, and what its last run did.
	Status CleanupPolicyStatus `json:"status,omitzero,omitempty"`
}

// CleanupPolicyList is a list of CleanupPolicy objects.
//
// +kubebuilder:object:root=true
type CleanupPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CleanupPolicy `json:"items"`
}

// CleanupPolicySpec says what a policy deletes, and when.
type CleanupPolicySpec struct {
	// Schedule says when the policy runs, in cron format and in UTC.
	Schedule string `json:"schedule"`
	// DeletionPropagationPolicy is sent with each delete. Without it, the resource's own default holds.
	// +kubebuilder:validation:Enum=Foreground;Background;Orphan
	DeletionPropagationPolicy *metav1.DeletionPropagation `json:"deletionPropagationPolicy,omitempty"`
	// Match picks the objects to judge.
	Match CleanupMatch `json:"match"`
	// Exclude picks the objects that stay.
	Exclude *CleanupMatch `json:"exclude,omitempty"`
	// Context declares variables, which are computed anew for each object.
	Context []kyvernov1.ContextEntry `json:"context,omitempty"`
	// Conditions must hold for an object to be deleted: {any, all}. The object is the variable target.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *apiextensionsv1.JSON `json:"conditions,omitempty"`
}

// CleanupMatch picks objects. An empty one picks none.
type CleanupMatch struct {
	// Any holds when one of its filters does.
	Any []kyvernov1.ResourceFilter `json:"any,omitempty"`
	// All holds when each of its filters does.
	All []kyvernov1.ResourceFilter `json:"all,omitempty"`
}

// CleanupPolicyStatus says whether a policy is in force, and what its last run did.
type CleanupPolicyStatus struct {
	ScheduleStatus `json:",inline"`

	// Conditions hold Ready, which is true when the policy will run as scheduled.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
