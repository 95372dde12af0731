// Package v2beta1 serves kinds as kyverno.io/v2beta1. Each has the schema of its
// stored version, so the API server converts between the two without a webhook.
//
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v2beta1
