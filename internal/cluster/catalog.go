package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// Resource is a resource that the cluster serves, or a subresource of it. Kind
// is always that of the resource itself.
type Resource struct {
	engine.APIResource
	Subresource string
}

// Catalog is what a cluster served at one moment. It is immutable.
type Catalog struct {
	// resources are in the API server's order of preference.
	resources []Resource
	byKind    map[string][]engine.APIResource
	byName    map[string][]engine.APIResource
	// unavailable are the APIs that did not answer.
	unavailable map[schema.GroupVersion]bool
}

// NewCatalog indexes resources, given in order of preference.
func NewCatalog(resources []Resource, unavailable ...schema.GroupVersion) *Catalog {
	c := &Catalog{
		resources:   resources,
		byKind:      map[string][]engine.APIResource{},
		byName:      map[string][]engine.APIResource{},
		unavailable: map[schema.GroupVersion]bool{},
	}
	for _, r := range resources {
		if r.Subresource == "" {
			c.byKind[r.Kind.Kind] = append(c.byKind[r.Kind.Kind], r.APIResource)
			c.byName[r.Resource.Resource] = append(c.byName[r.Resource.Resource], r.APIResource)
		}
	}
	for _, api := range unavailable {
		c.unavailable[api] = true
	}
	return c
}

// Resolve returns the resources and subresources that a selector names, in
// every version.
func (c *Catalog) Resolve(selector engine.KindSelector) []Resource {
	var found []Resource
	for _, r := range c.resources {
		if selector.Selects(r.APIResource, r.Subresource) {
			found = append(found, r)
		}
	}
	return found
}

// Unavailable reports whether an API is registered but did not answer. It may
// then serve more than the catalog says.
func (c *Catalog) Unavailable(api schema.GroupVersion) bool { return c.unavailable[api] }

// successor returns the catalog that follows c, which may be nil. An API that did
// not answer keeps the resources that it had.
func (c *Catalog) successor(resources []Resource, unavailable []schema.GroupVersion) *Catalog {
	if c != nil {
		for _, r := range c.resources {
			if slices.Contains(unavailable, r.Resource.GroupVersion()) {
				resources = append(resources, r)
			}
		}
	}
	return NewCatalog(resources, unavailable...)
}

func (c *Catalog) equal(other *Catalog) bool {
	return other != nil && slices.Equal(c.resources, other.resources) && maps.Equal(c.unavailable, other.unavailable)
}

// flatten lists what discovery returned, in order of preference.
func flatten(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) []Resource {
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	var resources []Resource
	for _, group := range groups {
		for _, version := range group.Versions {
			api := schema.GroupVersion{Group: group.Name, Version: version.Version}
			resources = append(resources, resourcesOf(api, served[version.GroupVersion])...)
		}
	}
	return resources
}

func resourcesOf(api schema.GroupVersion, served []metav1.APIResource) []Resource {
	kinds := map[string]string{}
	for _, r := range served {
		kinds[r.Name] = r.Kind
	}
	var resources []Resource
	for _, r := range served {
		name, subresource, _ := strings.Cut(r.Name, "/")
		resources = append(resources, Resource{
			APIResource: engine.APIResource{
				// An aggregated API may serve a subresource without its parent.
				Kind:       api.WithKind(cmp.Or(kinds[name], r.Kind)),
				Resource:   api.WithResource(name),
				Namespaced: r.Namespaced,
			},
			Subresource: subresource,
		})
	}
	slices.SortFunc(resources, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Resource.Resource, b.Resource.Resource), cmp.Compare(a.Subresource, b.Subresource))
	})
	return resources
}
