// Package v1alpha1 serves kinds as policies.kyverno.io/v1alpha1, which is deprecated
// and has no namespaced policies. Each has the schema of its stored version.
//
// +kubebuilder:object:generate=true
// +groupName=policies.kyverno.io
package v1alpha1
