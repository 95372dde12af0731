package match

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
)

// DecidedByObject reports whether the object alone decides if the rule matches. If
// so, an object that once matched can stop matching only through an update of that
// object, and the rule is sent that update. A namespaceSelector, for example,
// makes this false, since the Namespace's labels may change.
func (r *Rule) DecidedByObject() bool {
	for _, f := range slices.Concat(r.match.filters, r.exclude.filters) {
		hasSubresource := slices.ContainsFunc(f.kinds, func(kind KindSelector) bool { return kind.Subresource != "" })
		if hasSubresource || f.selectsUsers() || f.namespaceSelector != nil {
			return false
		}
	}
	for _, f := range r.match.filters {
		if len(f.operations) > 0 && !slices.Contains(f.operations, admissionv1.Update) {
			return false
		}
	}
	return !slices.ContainsFunc(r.exclude.filters, func(f filter) bool { return excludesSomeWrites(f.operations) })
}

// DecidedByObject is like [Rule.DecidedByObject]. followsUpdates says that a
// resource rule that lists CREATE is sent updates too.
func (c *Constraints) DecidedByObject(followsUpdates bool) bool {
	if c.exact || c.namespaces != nil {
		return false
	}
	for _, r := range c.rules {
		hasSubresource := slices.ContainsFunc(r.resources, func(name resourceName) bool { return name.subresource != "" })
		sentUpdates := slices.Contains(r.operations, admissionv1.Update) || followsUpdates && slices.Contains(r.operations, admissionv1.Create)
		if hasSubresource || !sentUpdates {
			return false
		}
	}
	return !slices.ContainsFunc(c.exclude, func(r resourceRule) bool { return excludesSomeWrites(r.operations) })
}

// excludesSomeWrites reports whether an exclusion of these operations may leave
// out a stored object that another operation would match.
func excludesSomeWrites(operations []admissionv1.Operation) bool {
	creates := slices.Contains(operations, admissionv1.Create)
	updates := slices.Contains(operations, admissionv1.Update)
	deletes := slices.Contains(operations, admissionv1.Delete)
	return (creates || updates) && (!creates || !updates || !deletes)
}
