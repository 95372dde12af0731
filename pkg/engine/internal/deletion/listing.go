package deletion

import (
	"context"
	"errors"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/model"
)

// Resolver finds the resources that a selector names, in the cluster's order of preference.
type Resolver interface {
	ResourcesFor(ctx context.Context, selector model.KindSelector) ([]model.APIResource, error)
}

// ErrNotServed is the error for a kind or resource that a policy names, and the cluster lacks.
var ErrNotServed = errors.New("the cluster does not serve it")

// Listings returns what a run lists, each resource once. namespace is the policy's.
// The error joins those of the sources and exclusions that could not be resolved, and
// the listings that are safe to run come with it.
func Listings(ctx context.Context, resolver Resolver, namespace string, extent match.Extent) ([]model.Listing, error) {
	var listings []model.Listing
	var errs []error
	// A rule stands for every combination of its groups, versions and resources, and many
	// of those do not exist. A resource is missing only if none of its combinations does.
	served := map[string]bool{}
	for _, source := range extent.Sources {
		resources, err := resolver.ResourcesFor(ctx, source.Kind)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: cannot look up %s: %w", source.Field, source.Text, err))
		}
		if len(resources) > 0 || err != nil {
			served[source.Field.String()] = true
		}
		for _, listing := range ListingsOf(source, resources, namespace) {
			listings = merge(listings, listing)
		}
	}
	for _, source := range extent.Sources {
		if !served[source.Field.String()] {
			errs = append(errs, fmt.Errorf("%s: %s: %w", source.Field, source.Text, ErrNotServed))
			served[source.Field.String()] = true // it is reported once
		}
	}
	listings, err := dropUnprotected(ctx, resolver, extent, listings)
	return listings, errors.Join(append(errs, err)...)
}

// ListingsOf returns the listings of one source, given the resources that it selects.
func ListingsOf(source match.Source, resources []model.APIResource, namespace string) (listings []model.Listing) {
	if source.Kind.Resource == "" {
		// A kind means what it does to kubectl, and not also a kind of that name in another group.
		resources = resources[:min(1, len(resources))]
	}
	for _, resource := range resources {
		inScope := source.Scope == "" || resource.Namespaced == (source.Scope == registrationv1.NamespacedScope)
		if !inScope || namespace != "" && !resource.Namespaced {
			continue
		}
		listing := model.Listing{APIResource: resource, Names: union(source.Names, source.Names), LabelSelector: source.Selector, Wildcard: source.Kind.Resource == "*"}
		if namespace != "" {
			listing.Namespaces = []string{namespace}
		} else if resource.Namespaced {
			listing.Namespaces = union(source.Namespaces, source.Namespaces)
		}
		listings = merge(listings, listing)
	}
	return listings
}

// merge adds a listing, or widens the one of the same resource to cover it.
func merge(listings []model.Listing, next model.Listing) []model.Listing {
	i := slices.IndexFunc(listings, func(l model.Listing) bool { return l.Resource.GroupResource() == next.Resource.GroupResource() })
	if i < 0 {
		return append(listings, next)
	}
	l := &listings[i]
	l.Namespaces, l.Names = union(l.Namespaces, next.Namespaces), union(l.Names, next.Names)
	l.Wildcard = l.Wildcard && next.Wildcard
	if l.LabelSelector != next.LabelSelector {
		l.LabelSelector = ""
	}
	return listings
}

// union returns the distinct names of two lists, in which none stands for all.
func union(a, b []string) []string {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
