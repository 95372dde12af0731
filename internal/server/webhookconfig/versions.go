package webhookconfig

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// multiVersionResources returns each resource that has several versions, as one
// pattern for each version, in the API server's order of preference.
func multiVersionResources(catalog *cluster.Catalog) [][]resourcePattern {
	versions := map[resourcePattern][]resourcePattern{}
	for _, r := range catalog.Resolve(engine.KindSelector{Group: "*", Version: "*", Resource: "*", Subresource: "*"}) {
		t := resourcePattern{r.Resource.Group, r.Resource.Version, r.Resource.Resource, r.Subresource, registrationv1.ClusterScope}
		if r.Namespaced {
			t.scope = registrationv1.NamespacedScope
		}
		stored := t
		stored.version = ""
		if t.group == "events.k8s.io" { // These are the same objects as the core group's Events.
			stored.group = ""
		}
		if t.group != ownGroup {
			versions[stored] = append(versions[stored], t)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(versions)), func(v []resourcePattern) bool { return len(v) < 2 })
}

// convertedRoutes returns the further webhooks that m needs for matchPolicy:
// Equivalent. The API server sends a webhook one version of a request, so where
// its rules list different ones, some would be passed over. m is then widened
// to get each request as it was sent, and one more webhook for each wanted
// version gets the requests that were sent in another.
func (m *routePolicies) convertedRoutes(resources [][]resourcePattern) []*routePolicies {
	byAPI := map[schema.GroupVersion]*routePolicies{}
	for _, versions := range resources {
		for i := range operationNames {
			operation := operations(1 << i)
			lists := m.versionsListed(versions, operation)
			if len(lists) < 2 {
				continue
			}
			for _, t := range versions {
				m.ruleSet[t] |= operation
			}
			for _, listed := range lists {
				if len(listed) == len(versions) {
					continue
				}
				api := schema.GroupVersion{Group: listed[0].group, Version: listed[0].version}
				if byAPI[api] == nil {
					converted := *m
					converted.route.Converted = true
					converted.api = api
					converted.ruleSet = ruleSet{}
					byAPI[api] = &converted
				}
				byAPI[api].ruleSet[listed[0]] |= operation
			}
		}
	}
	return slices.Collect(maps.Values(byAPI))
}

// versionsListed returns, for each of m's rules, which of a resource's versions it
// lists for an operation. Equal lists are returned once.
func (m *routePolicies) versionsListed(versions []resourcePattern, operation operations) (lists [][]resourcePattern) {
	for _, own := range m.distinctRuleSets {
		var listed []resourcePattern
		for _, version := range versions {
			if own.includes(version, operation) {
				listed = append(listed, version)
			}
		}
		if len(listed) > 0 && !slices.ContainsFunc(lists, func(other []resourcePattern) bool { return slices.Equal(other, listed) }) {
			lists = append(lists, listed)
		}
	}
	return lists
}

// includes reports whether d asks for an operation on a resource.
func (d ruleSet) includes(wanted resourcePattern, operation operations) bool {
	for t, asked := range d {
		if asked&operation != 0 && t.covers(wanted) {
			return true
		}
	}
	return false
}

// convertedSuffix ends the name of the webhook for an API. The group is hashed,
// because its name may be too long.
func convertedSuffix(api schema.GroupVersion) string {
	return fmt.Sprintf("-as-%s-%08x", api.Version, crc32.ChecksumIEEE([]byte(api.Group)))
}

// needsConversion returns the condition that limits the webhook for an API to the
// requests that were sent in another version, and that also meet the other conditions.
// Those must be Sluice's own, since a user's expression may end in a comment.
func needsConversion(api schema.GroupVersion, others []registrationv1.MatchCondition) registrationv1.MatchCondition {
	expression := fmt.Sprintf("request.requestResource.group != %q || request.requestResource.version != %q", api.Group, api.Version)
	for _, other := range others {
		expression = fmt.Sprintf("(%s) && (%s)", expression, other.Expression)
	}
	return registrationv1.MatchCondition{Name: "sluice.dev/converted", Expression: expression}
}
