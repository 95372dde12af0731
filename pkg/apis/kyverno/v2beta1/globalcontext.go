package v2beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// GlobalContextEntry is data that every replica keeps in memory for policies to read.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=globalcontextentries,scope=Cluster,shortName=gctxentry,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="REFRESH INTERVAL",type=string,JSONPath=".spec.apiCall.refreshInterval"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].message`
type GlobalContextEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the data comes from.
	Spec kyvernov2.GlobalContextEntrySpec `json:"spec"`
	// Status says whether the data is loaded.
	Status kyvernov2.GlobalContextEntryStatus `json:"status,omitzero,omitempty"`
}

// GlobalContextEntryList is a list of GlobalContextEntry objects.
//
// +kubebuilder:object:root=true
type GlobalContextEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GlobalContextEntry `json:"items"`
}
