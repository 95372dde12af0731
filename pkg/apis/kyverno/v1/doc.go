// Package v1 holds the kyverno.io/v1 policy kinds.
//
// The types have every field that Kyverno stores, including those that Sluice
// refuses to run, so that installing the CRDs generated from them over
// Kyverno's prunes nothing from a stored policy.
//
// +kubebuilder:object:generate=true
// +groupName=kyverno.io
package v1
