package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Findings are the content of a report of either kind.
type Findings struct {
	// Scope is the resource that the report is about.
	Scope *corev1.ObjectReference `json:"scope,omitempty"`
	// ScopeSelector stands for Scope in other tools' reports about several resources.
	ScopeSelector *metav1.LabelSelector `json:"scopeSelector,omitempty"`
	// +optional
	Summary Summary  `json:"summary"`
	Results []Result `json:"results,omitempty"`
}

// PolicyReport holds the results for a namespaced resource.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyreports,scope=Namespaced,shortName=polr
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="PASS",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="FAIL",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="WARN",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="ERROR",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="SKIP",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type PolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Findings `json:",inline"`
}

// PolicyReportList is a list of PolicyReport objects.
//
// +kubebuilder:object:root=true
type PolicyReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyReport `json:"items"`
}

// ClusterPolicyReport holds the results for a cluster-scoped resource.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clusterpolicyreports,scope=Cluster,shortName=cpolr
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="PASS",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="FAIL",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="WARN",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="ERROR",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="SKIP",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterPolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Findings `json:",inline"`
}

// ClusterPolicyReportList is a list of ClusterPolicyReport objects.
//
// +kubebuilder:object:root=true
type ClusterPolicyReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterPolicyReport `json:"items"`
}
