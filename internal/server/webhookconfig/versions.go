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

// equivalents returns each resource that has several versions, as one target
// for each, in the API server's order of preference.
func equivalents(catalog *cluster.Catalog) [][]target {
	versions := map[target][]target{}
	for _, r := range catalog.Resolve(engine.KindSelector{Group: "*", Version: "*", Resource: "*", Subresource: "*"}) {
		t := target{r.Resource.Group, r.Resource.Version, r.Resource.Resource, r.Subresource, registrationv1.ClusterScope}
		if r.Namespaced {
			t.scope = registrationv1.NamespacedScope
		}
		stored := t
		if stored.version = ""; t.group == "events.k8s.io" { // the same objects as the core group's
			stored.group = ""
		}
		if t.group != ownGroup {
			versions[stored] = append(versions[stored], t)
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(versions)), func(v []target) bool { return len(v) < 2 })
}

// conversions returns the further webhooks that m needs for matchPolicy:
// Equivalent. The API server sends a webhook one version of a request, so where
// its policies list different ones, some would be passed over. m is then widened
// to get each request as it was sent, and one more webhook for each wanted
// version gets the requests that were sent in another.
func (m *membership) conversions(resources [][]target) []*membership {
	byAPI := map[schema.GroupVersion]*membership{}
	for _, versions := range resources {
		for i := range operationNames {
			operation := operations(1 << i)
			lists := m.versionsListed(versions, operation)
			if len(lists) < 2 {
				continue
			}
			for _, t := range versions {
				m.demand[t] |= operation
			}
			for _, listed := range lists {
				if len(listed) == len(versions) {
					continue
				}
				api := schema.GroupVersion{Group: listed[0].group, Version: listed[0].version}
				if byAPI[api] == nil {
					converted := *m
					converted.route.Converted, converted.api, converted.demand = true, api, demand{}
					byAPI[api] = &converted
				}
				byAPI[api].demand[listed[0]] |= operation
			}
		}
	}
	return slices.Collect(maps.Values(byAPI))
}

// versionsListed returns the distinct choices among versions that m's rules make for an operation.
func (m *membership) versionsListed(versions []target, operation operations) (lists [][]target) {
	for _, own := range m.members {
		var listed []target
		for _, version := range versions {
			if own.asks(version, operation) {
				listed = append(listed, version)
			}
		}
		if len(listed) > 0 && !slices.ContainsFunc(lists, func(other []target) bool { return slices.Equal(other, listed) }) {
			lists = append(lists, listed)
		}
	}
	return lists
}

func (d demand) asks(wanted target, operation operations) bool {
	for t, asked := range d {
		if asked&operation != 0 && t.covers(wanted) {
			return true
		}
	}
	return false
}

// convertedSuffix ends the name of the webhook for an API. A group's own name may be too long.
func convertedSuffix(api schema.GroupVersion) string {
	return fmt.Sprintf("-as-%s-%08x", api.Version, crc32.ChecksumIEEE([]byte(api.Group)))
}

// sentInAnother spares the webhook for an API the requests that need no conversion.
func sentInAnother(api schema.GroupVersion) registrationv1.MatchCondition {
	return registrationv1.MatchCondition{
		Name:       "sluice.dev/converted",
		Expression: fmt.Sprintf("request.requestResource.group != %q || request.requestResource.version != %q", api.Group, api.Version),
	}
}
