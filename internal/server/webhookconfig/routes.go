package webhookconfig

import (
	"maps"
	"slices"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// routePolicies is what the policies of one route need of its webhook.
type routePolicies struct {
	route policycache.Route
	// first is the first policy on the route, and the only one if the route has a Group.
	first *engine.Program
	// mutatesOnce says that the route's patches need not be idempotent.
	mutatesOnce    bool
	ruleSet        ruleSet
	timeoutSeconds int32
	// namespaces and objects select all that any of the policies selects. A webhook for
	// each selector would be narrower, but an edit of one would then move its
	// policy to another path, and leave it unenforced meanwhile.
	namespaces, objects requirements
	// distinctRuleSets holds what each rule needs by itself, without repeats.
	distinctRuleSets []ruleSet
	// api is what requests are converted to, on a converted route.
	api schema.GroupVersion
	// tenants, if set, selects the namespaces that have a Policy on the route, or
	// all the others. confineTenants says why.
	tenants requirements
	// tenantSuffix says that the webhook's name ends in -tenants, because a second
	// webhook on the same route serves the other namespaces.
	tenantSuffix bool
}

// hasOwnSelectors reports whether a route's webhook carries the namespace and object
// selectors of its policies. Only the routes that several kinds share do not.
func hasOwnSelectors(route policycache.Route) bool { return route.Family != "" || route.Group != "" }

// reinvocationPolicy says whether the API server may call the route's webhook twice
// for one request. A policy whose patches need not be idempotent must ask for
// that, and then has a route to itself.
func (m *routePolicies) reinvocationPolicy() registrationv1.ReinvocationPolicyType {
	if m.mutatesOnce && !m.first.Reinvoked {
		return registrationv1.NeverReinvocationPolicy
	}
	return registrationv1.IfNeededReinvocationPolicy
}

// matchesExactly reports whether the route's webhook has matchPolicy: Exact, so
// that the API server converts no request for it.
func (m *routePolicies) matchesExactly() bool {
	constraints := m.first.MatchConstraints
	return m.route.Group != "" && constraints != nil && ptr.Deref(constraints.MatchPolicy, "") == registrationv1.Exact
}

// groupByRoute groups rules by route, in the order of their first rules. The
// converted routes come last.
func groupByRoute(mutating bool, rules []*engine.Rule, catalog *cluster.Catalog) []*routePolicies {
	type query struct {
		selector   engine.KindSelector
		scope      registrationv1.ScopeType
		namespaced bool
	}
	resolved := map[query][]resourcePattern{}
	byRoute := map[policycache.Route]*routePolicies{}
	var ordered []*routePolicies
	for _, rule := range rules {
		program, route := rule.Program, policycache.RouteOf(rule, mutating)
		m := byRoute[route]
		namespaces, objects := selectorsOf(rule)
		if m == nil {
			m = &routePolicies{route: route, first: program, mutatesOnce: rule.Traits.MutatesOnce, ruleSet: ruleSet{}, namespaces: namespaces, objects: objects}
			byRoute[route] = m
			ordered = append(ordered, m)
		} else {
			m.namespaces, m.objects = m.namespaces.or(namespaces), m.objects.or(objects)
		}
		m.timeoutSeconds = max(m.timeoutSeconds, program.TimeoutSeconds)
		own := ruleSet{}
		for _, subscription := range subscriptionsOf(rule, catalog) {
			q := query{subscription.KindSelector, subscription.Scope, program.Key.Namespace != ""}
			if _, done := resolved[q]; !done {
				resolved[q] = patternsOf(subscription, q.namespaced, catalog)
			}
			for _, t := range resolved[q] {
				m.ruleSet[t] |= operationsOf(subscription.Operations)
				own[t] |= operationsOf(subscription.Operations)
			}
		}
		if !slices.ContainsFunc(m.distinctRuleSets, func(other ruleSet) bool { return maps.Equal(own, other) }) {
			m.distinctRuleSets = append(m.distinctRuleSets, own)
		}
	}
	var converted []*routePolicies
	resources := sync.OnceValue(func() [][]resourcePattern { return multiVersionResources(catalog) })
	for _, m := range ordered {
		if len(m.distinctRuleSets) > 1 && !m.matchesExactly() {
			converted = append(converted, m.convertedRoutes(resources())...)
		}
	}
	return append(ordered, converted...)
}
