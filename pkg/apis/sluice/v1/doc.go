// Package v1 holds the sluice.dev/v1 kinds: the work that Sluice has accepted,
// and the objects that it has made. Both live in Sluice's namespace.
//
// +kubebuilder:object:generate=true
// +groupName=sluice.dev
package v1
