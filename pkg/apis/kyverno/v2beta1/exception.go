package v2beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// PolicyException exempts objects from rules. Its own namespace does not limit
// which objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced,shortName=polex,categories=kyverno
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the rules and the objects.
	Spec kyvernov2.PolicyExceptionSpec `json:"spec"`
}

// PolicyExceptionList is a list of PolicyException objects.
//
// +kubebuilder:object:root=true
type PolicyExceptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyException `json:"items"`
}
