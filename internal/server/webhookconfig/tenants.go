package webhookconfig

import (
	"reflect"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// confineTenants groups rules into webhooks, so that a namespaced Policy makes only
// the namespaces that have one depend on Sluice.
//
// Policies share a route with ClusterPolicies, so that one review judges a request
// by both, in order. Where the Policies ask for more than the ClusterPolicies do,
// the route gets two webhooks. One asks for what all of them need, in the namespaces
// that have a Policy. The other asks for what the ClusterPolicies need, everywhere
// else. No request is sent to both.
//
// stored holds the rules that are registered now, by the name of their webhook.
func (s *settings) confineTenants(mutating bool, rules []*engine.Rule, catalog *cluster.Catalog, stored map[string][]registrationv1.RuleWithOperations) []*routePolicies {
	tenants := map[policycache.Route][]string{}
	var clusterRules []*engine.Rule
	for _, rule := range rules {
		route, namespace := policycache.RouteOf(rule, mutating), rule.Program.Key.Namespace
		switch {
		case hasOwnSelectors(route):
		case namespace == "":
			clusterRules = append(clusterRules, rule)
		default:
			tenants[route] = append(tenants[route], namespace)
		}
	}
	all := groupByRoute(mutating, rules, catalog)
	if len(tenants) == 0 {
		return all
	}

	clusterWide := groupByRoute(mutating, clusterRules, catalog)
	var confined []*routePolicies
	for _, m := range all {
		route := m.route
		route.Converted = false
		namespaces := tenants[route]
		if namespaces == nil {
			confined = append(confined, m)
			continue
		}
		plainName := s.routeName(m)
		m.tenantSuffix = true
		m.ruleSet.keepUnavailable(slices.Concat(stored[plainName], stored[s.routeName(m)]), catalog)

		at := slices.IndexFunc(clusterWide, func(other *routePolicies) bool { return other.route == m.route && other.api == m.api })
		if at < 0 {
			m.tenantSuffix = false
		} else {
			others := clusterWide[at]
			others.ruleSet.keepUnavailable(stored[plainName], catalog)
			confined = append(confined, others)
			if others.timeoutSeconds == m.timeoutSeconds && reflect.DeepEqual(others.ruleSet.rules(), m.ruleSet.rules()) {
				continue
			}
			others.tenants = byName(metav1.LabelSelectorOpNotIn, namespaces)
		}
		m.tenants = byName(metav1.LabelSelectorOpIn, namespaces)
		m.ruleSet = m.ruleSet.selectableByNamespace()
		confined = append(confined, m)
	}
	return confined
}

func byName(operator metav1.LabelSelectorOperator, namespaces []string) requirements {
	return requirements{{Key: corev1.LabelMetadataName, Operator: operator, Values: namespaces}}
}

// selectableByNamespace returns the part of d that a namespaceSelector can
// exclude: namespaced objects, and Namespaces themselves.
func (d ruleSet) selectableByNamespace() ruleSet {
	selectable := ruleSet{}
	for t, wanted := range d {
		namespaces := resourcePattern{"", "v1", "namespaces", t.subresource, registrationv1.ClusterScope}
		if t.covers(namespaces) {
			selectable[namespaces] |= wanted
		}
		if t.scope != registrationv1.ClusterScope {
			t.scope = registrationv1.NamespacedScope
			selectable[t] |= wanted
		}
	}
	return selectable
}
