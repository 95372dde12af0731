// Package v2 holds the kyverno.io/v2 kinds, which accompany policies.
//
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v2
