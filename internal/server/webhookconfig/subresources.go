package webhookconfig

import (
	"regexp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

// labelledSubresources are those whose requests hold the object itself, labels
// and all. A wildcard counts as one, since it covers the object too.
var labelledSubresources = []string{"", "*", "status", "ephemeralcontainers", "resize", "approval", "finalize"}

// splitUnlabelled returns p, or two webhooks in its place if it selects objects by
// their labels. The API server would test that selector on a Scale or an Eviction,
// and never send one. The second webhook gets such requests without the selector,
// on the same path, and Sluice tests the labels of the stored object.
func (s *settings) splitUnlabelled(p plannedWebhook, m *routePolicies) []plannedWebhook {
	if len(m.objects) == 0 {
		return []plannedWebhook{p}
	}
	labelled, unlabelled := ruleSet{}, ruleSet{}
	for t, wanted := range m.ruleSet {
		if slices.Contains(labelledSubresources, t.subresource) {
			labelled[t] = wanted
		} else {
			unlabelled[t] = wanted
		}
	}
	second := p
	second.Name, second.ObjectSelector = "subresources."+s.routeName(m), s.objects
	p.Rules, second.Rules = labelled.rules(), unlabelled.rules()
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
		for _, subresource := range []string{"eviction", "scale"} {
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
