package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// Origin says how a report was made. Other tools set it, and Sluice leaves it empty.
type Origin struct {
	// Source names the engine of the results that name none.
	Source string `json:"source,omitempty"`
	// Configuration holds the settings of the engine, such as its limits.
	// +kubebuilder:pruning:PreserveUnknownFields
	Configuration *runtime.RawExtension `json:"configuration,omitempty"`
}

// Report holds the results for a namespaced resource.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=reports,scope=Namespaced,shortName=reps
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="PASS",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="FAIL",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="WARN",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="ERROR",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="SKIP",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Report struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Origin            `json:",inline"`
	wgpolicy.Findings `json:",inline"`
}

// ReportList is a list of Report objects.
//
// +kubebuilder:object:root=true
type ReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Report `json:"items"`
}

// ClusterReport holds the results for a cluster-scoped resource.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=clusterreports,scope=Cluster,shortName=creps
// +kubebuilder:printcolumn:name="KIND",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="NAME",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="PASS",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="FAIL",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="WARN",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="ERROR",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="SKIP",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Origin            `json:",inline"`
	wgpolicy.Findings `json:",inline"`
}

// ClusterReportList is a list of ClusterReport objects.
//
// +kubebuilder:object:root=true
type ClusterReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterReport `json:"items"`
}
