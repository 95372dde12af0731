// Package v1alpha2 holds the results of wgpolicyk8s.io/v1alpha2 policy reports.
//
// +kubebuilder:object:generate=true
// +groupName=wgpolicyk8s.io
package v1alpha2
