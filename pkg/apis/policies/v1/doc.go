// Package v1 holds the policies.kyverno.io/v1 kinds, which are written in CEL.
// All versions and both scopes of a kind share one spec.
//
// +kubebuilder:object:generate=true
// +groupName=policies.kyverno.io
package v1
