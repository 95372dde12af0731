// Package v1beta1 serves kinds as policies.kyverno.io/v1beta1, which is the stored
// version. All versions share one schema, so the API server converts between them
// without a webhook.
//
// +kubebuilder:object:generate=true
// +groupName=policies.kyverno.io
package v1beta1
