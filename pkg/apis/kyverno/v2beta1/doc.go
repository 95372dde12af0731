// Package v2beta1 serves the policy kinds as kyverno.io/v2beta1. They have the
// schema of v1, so the API server converts between the two without a webhook.
//
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v2beta1
