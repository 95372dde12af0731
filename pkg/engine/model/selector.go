package model

import (
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/glob"
)

// KindSelector selects requests by the kind of their resource. Each field is a glob,
// and an empty Subresource selects the resource itself.
type KindSelector struct {
	Group, Version, Kind, Subresource string
	// Resource is a plural name, or *. The CEL kinds set it in place of Kind.
	Resource string
}

// Matches reports whether k selects a subresource of a kind, or with an empty
// subresource the kind itself.
func (k KindSelector) Matches(kind schema.GroupVersionKind, subresource string) bool {
	return glob.Match(k.Kind, kind.Kind) && glob.Match(k.Group, kind.Group) && glob.Match(k.Version, kind.Version) &&
		glob.Match(k.Subresource, subresource)
}

// Selects is Matches for a selector that may name a resource instead of a kind.
func (k KindSelector) Selects(r APIResource, subresource string) bool {
	if k.Resource == "" {
		return k.Matches(r.Kind, subresource)
	}
	return covers(k.Resource, r.Resource.Resource) && covers(k.Group, r.Resource.Group) &&
		covers(k.Version, r.Resource.Version) && covers(k.Subresource, subresource)
}

func covers(pattern, name string) bool { return pattern == "*" || pattern == name }

// Subscription is a kind of request.
type Subscription struct {
	KindSelector
	Operations []admissionv1.Operation
	// Scope is empty, unless only cluster-wide or only namespaced objects are wanted.
	Scope registrationv1.ScopeType
}
