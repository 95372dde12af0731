package webhookconfig

import (
	"regexp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

// labelledSubresources are those whose requests hold the object itself, labels
// and all.
var labelledSubresources = []string{"", "status", "ephemeralcontainers", "resize", "approval", "finalize"}

// A request to one of the indirectSubresources holds an Eviction or a Scale, and not the
// object that it changes. The engine fetches that object and judges it. The API server
// cannot do so, and must therefore leave a policy's match conditions to the engine.
var indirectSubresources = []string{"eviction", "scale"}

// splitSubresources returns p, or two webhooks in its place, on the same path.
//
// The API server would test an object selector on a Scale or an Eviction, and never
// send one. The second webhook gets such requests without the selector, and Sluice
// tests the labels of the stored object. It also gets those for which a policy's match
// conditions are deferred, so that other requesters see the conditions quoted as written.
func (s *settings) splitSubresources(p plannedWebhook, m *routePolicies) []plannedWebhook {
	selects, conditions := len(m.objects) > 0, 0
	if m.route.Group != "" {
		conditions = len(m.first.MatchConditions)
	}
	// A wildcard such as pods/* covers requests with labels and without, and cannot be split
	// between two webhooks. The policies' object selector is then left to Sluice for all of them.
	for t := range m.ruleSet {
		if t.subresource == "*" {
			selects, p.ObjectSelector = false, s.objects
		}
	}
	kept, moved := ruleSet{}, ruleSet{}
	for t, wanted := range m.ruleSet {
		switch {
		case selects && !slices.Contains(labelledSubresources, t.subresource):
			moved[t] = wanted
		case conditions > 0 && slices.Contains(indirectSubresources, t.subresource):
			moved[t] = wanted
		default:
			kept[t] = wanted
		}
	}
	if len(moved) == 0 || len(kept) == 0 && !selects {
		deferConditions(p.MatchConditions[:conditions], m.ruleSet)
		return []plannedWebhook{p}
	}
	second := p
	second.Name, second.ObjectSelector = "subresources."+s.routeName(m), s.objects
	second.MatchConditions = slices.Clone(p.MatchConditions)
	p.Rules, second.Rules = kept.rules(), moved.rules()
	deferConditions(p.MatchConditions[:conditions], kept)
	deferConditions(second.MatchConditions[:conditions], moved)
	return slices.DeleteFunc([]plannedWebhook{p, second}, func(w plannedWebhook) bool { return len(w.Rules) == 0 })
}

var readsRequestName = regexp.MustCompile(`\brequest\s*\.\??\s*name\b`)

// deferConditions rewrites a policy's match conditions so that they hold for the
// requests on which the API server would evaluate them wrongly. It gives them a
// Scale or an Eviction for the object, and no request.name when a collection is
// deleted. The engine evaluates the conditions for those requests itself.
func deferConditions(conditions []registrationv1.MatchCondition, d ruleSet) {
	var subresources []string
	var wanted operations
	for t, asked := range d {
		subresources = append(subresources, t.subresource)
		wanted |= asked
	}
	deletes := slices.Contains(wanted.names(), registrationv1.Delete)
	for i, condition := range conditions {
		var terms []string
		for _, subresource := range indirectSubresources {
			if slices.Contains(subresources, subresource) {
				terms = append(terms, "has(request.subResource) && request.subResource == '"+subresource+"'")
			}
		}
		if deletes && readsRequestName.MatchString(condition.Expression) {
			terms = append(terms, "request.operation == 'DELETE' && (!has(request.name) || request.name == '')")
		}
		if len(terms) > 0 {
			// The newline keeps a comment at the end of the expression from hiding the bracket.
			conditions[i].Expression = strings.Join(terms, " || ") + " || (" + condition.Expression + "\n)"
		}
	}
}
