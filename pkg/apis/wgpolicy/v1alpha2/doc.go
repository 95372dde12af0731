// Package v1alpha2 holds the policy reports of wgpolicyk8s.io/v1alpha2.
//
// +kubebuilder:object:generate=true
// +groupName=wgpolicyk8s.io
package v1alpha2
