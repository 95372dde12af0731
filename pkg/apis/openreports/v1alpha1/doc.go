// Package v1alpha1 holds the reports of openreports.io/v1alpha1. Their findings
// have the same fields as those of wgpolicyk8s.io.
//
// +kubebuilder:object:generate=true
// +groupName=openreports.io
package v1alpha1
