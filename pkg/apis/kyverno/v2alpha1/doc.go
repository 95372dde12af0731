// Package v2alpha1 serves kinds as kyverno.io/v2alpha1. Each has the schema of its
// stored version, so the API server converts between the two without a webhook.
//
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v2alpha1
