package webhookconfig

import (
	"cmp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine"
)

// ownGroup holds Sluice's own kinds, which no webhook is ever called for.
const ownGroup = "sluice.dev"

// resourcePattern is a resource as a webhook's rule names it, wildcards and all.
type resourcePattern struct {
	group, version, resource, subresource string
	scope                                 registrationv1.ScopeType
}

// operations is a set, with a bit for each of operationNames.
type operations uint8

var operationNames = [...]registrationv1.OperationType{registrationv1.Connect, registrationv1.Create, registrationv1.Delete, registrationv1.Update}

func operationsOf[Name ~string](names []Name) operations {
	var set operations
	for i, name := range operationNames {
		if slices.Contains(names, Name(name)) {
			set |= 1 << i
		}
	}
	return set
}

func (o operations) names() []registrationv1.OperationType {
	var names []registrationv1.OperationType
	for i, name := range operationNames {
		if o&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// ruleSet says which requests one webhook must be sent: the operations for each
// resource. Its rules method turns it into the webhook's rules.
type ruleSet map[resourcePattern]operations

// subscriptionsOf returns all that a rule must be sent. Few kinds can be scaled,
// so an implied scale counts only where the cluster serves one.
func subscriptionsOf(rule *engine.Rule, catalog *cluster.Catalog) []engine.Subscription {
	all := slices.Clip(rule.Subscriptions)
	for _, implied := range rule.Implied {
		if implied.Subresource != "scale" || len(catalog.Resolve(implied.KindSelector)) > 0 {
			all = append(all, implied)
		}
	}
	return all
}

// patternsOf returns the resources of a subscription in a cluster-wide or a namespaced
// policy. A selector of every kind stays a wildcard where a rule can express it,
// so that it covers a new kind from its first moment.
func patternsOf(subscription engine.Subscription, namespaced bool, catalog *cluster.Catalog) []resourcePattern {
	selector := subscription.KindSelector
	if selector.Resource != "" {
		return patternsByResource(subscription, namespaced)
	}
	var patterns []resourcePattern
	add := func(t resourcePattern, namespaced bool) {
		t.scope = registrationv1.AllScopes
		if namespaced {
			t.scope = registrationv1.NamespacedScope
		}
		if t.group != ownGroup {
			patterns = append(patterns, t)
		}
	}
	partial := func(pattern string) bool { return pattern != "*" && glob.HasWildcard(pattern) }
	if selector.Kind == "*" && selector.Version != "" && !partial(selector.Group) && !partial(selector.Version) && !partial(selector.Subresource) {
		add(resourcePattern{group: selector.Group, version: selector.Version, resource: "*", subresource: selector.Subresource}, namespaced)
		return patterns
	}
	for _, r := range catalog.Resolve(selector) {
		// No namespaceSelector would keep a tenant's webhook from a cluster-wide object.
		if namespaced && !r.Namespaced {
			continue
		}
		add(resourcePattern{group: r.Resource.Group, version: r.Resource.Version, resource: r.Resource.Resource, subresource: r.Subresource}, r.Namespaced)
	}
	return patterns
}

// patternsByResource is patternsOf for a subscription that names a resource, as a webhook's rule does.
func patternsByResource(s engine.Subscription, namespaced bool) []resourcePattern {
	t := resourcePattern{s.Group, s.Version, s.Resource, s.Subresource, cmp.Or(s.Scope, registrationv1.AllScopes)}
	// For a rule without a version, the API server would refuse the whole configuration.
	if t.group == ownGroup || t.version == "" || namespaced && t.scope == registrationv1.ClusterScope {
		return nil
	}
	if namespaced {
		t.scope = registrationv1.NamespacedScope
	}
	return []resourcePattern{t}
}

// covers reports whether the API server sends for t all that it sends for other.
func (t resourcePattern) covers(other resourcePattern) bool {
	within := func(a, b string) bool { return a == "*" || a == b }
	return within(t.group, other.group) && within(t.version, other.version) && within(t.resource, other.resource) &&
		within(t.subresource, other.subresource) && within(string(t.scope), string(other.scope))
}

// keepUnavailable keeps the stored rules for APIs that did not answer discovery.
// After a restart, those rules are the only record of the resources of such an API.
func (d ruleSet) keepUnavailable(stored []registrationv1.RuleWithOperations, catalog *cluster.Catalog) {
	for _, rule := range stored {
		if len(rule.APIGroups) != 1 || len(rule.APIVersions) != 1 || rule.Scope == nil {
			continue
		}
		api := schema.GroupVersion{Group: rule.APIGroups[0], Version: rule.APIVersions[0]}
		if !catalog.Unavailable(api) || api.Group == ownGroup {
			continue
		}
		for _, name := range rule.Resources {
			resource, subresource, _ := strings.Cut(name, "/")
			d[resourcePattern{api.Group, api.Version, resource, subresource, *rule.Scope}] |= operationsOf(rule.Operations)
		}
	}
}

// rules returns one rule for each API, scope and set of operations, in a stable
// order. It leaves out what a wildcard covers: the API server refuses a rule
// that lists both.
func (d ruleSet) rules() []registrationv1.RuleWithOperations {
	var wildcards []resourcePattern
	for t := range d {
		if t.resource == "*" || t.subresource == "*" {
			wildcards = append(wildcards, t)
		}
	}
	type ruleKey struct {
		group, version string
		scope          registrationv1.ScopeType
		operations     operations
	}
	resources := map[ruleKey][]string{}
	for t, wanted := range d {
		for _, wildcard := range wildcards {
			if wildcard != t && wildcard.covers(t) {
				wanted &^= d[wildcard]
			}
		}
		if wanted != 0 {
			h := ruleKey{t.group, t.version, t.scope, wanted}
			resources[h] = append(resources[h], strings.TrimSuffix(t.resource+"/"+t.subresource, "/"))
		}
	}
	var rules []registrationv1.RuleWithOperations
	for h, names := range resources {
		slices.Sort(names)
		rules = append(rules, registrationv1.RuleWithOperations{
			Operations: h.operations.names(),
			Rule:       registrationv1.Rule{APIGroups: []string{h.group}, APIVersions: []string{h.version}, Resources: names, Scope: &h.scope},
		})
	}
	slices.SortFunc(rules, func(a, b registrationv1.RuleWithOperations) int {
		return cmp.Or(compareLists(a.APIGroups, b.APIGroups), compareLists(a.APIVersions, b.APIVersions),
			compareLists(a.Resources, b.Resources), compareLists(a.Operations, b.Operations), cmp.Compare(*a.Scope, *b.Scope))
	})
	return rules
}

func compareLists[T cmp.Ordered](a, b []T) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b))
}
