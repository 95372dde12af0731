package webhookconfig

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine"
)

// requirements are the terms of a label selector. Labels must meet all of them.
type requirements []metav1.LabelSelectorRequirement

// selectorsOf returns the namespace and object selectors of a rule that are safe to
// put in its webhook, because the rule never needs a request that they leave out.
func selectorsOf(rule *engine.Rule) (namespaces, objects requirements) {
	if namespace := rule.Program.Key.Namespace; namespace != "" {
		namespaces = requirements{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{namespace}}}
	}
	// A generate rule must see the update that takes a Namespace out of its selector.
	if constraints := rule.Program.MatchConstraints; constraints != nil && rule.Type != engine.Generate {
		namespaces = append(namespaces, requirementsOf(constraints.NamespaceSelector)...)
		objects = requirementsOf(constraints.ObjectSelector)
	}
	return namespaces, objects
}

// requirementsOf returns a copy of the terms of selector, which may be nil.
func requirementsOf(selector *metav1.LabelSelector) requirements {
	if selector == nil {
		return nil
	}
	all := selector.DeepCopy().MatchExpressions
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return all
}

// or returns requirements that hold wherever r or other do. It reuses r's memory.
func (r requirements) or(other requirements) requirements {
	merged := r[:0]
	for _, own := range r {
		at := slices.IndexFunc(other, func(o metav1.LabelSelectorRequirement) bool { return o.Key == own.Key && o.Operator == own.Operator })
		switch {
		case at < 0:
			continue
		case own.Operator == metav1.LabelSelectorOpIn:
			own.Values = append(own.Values, other[at].Values...)
		case own.Operator == metav1.LabelSelectorOpNotIn:
			own.Values = slices.DeleteFunc(own.Values, func(value string) bool { return !slices.Contains(other[at].Values, value) })
			if len(own.Values) == 0 {
				continue
			}
		}
		merged = append(merged, own)
	}
	return merged
}

// within returns the selector of what both r and outer select.
func (r requirements) within(outer *metav1.LabelSelector) *metav1.LabelSelector {
	both := outer.DeepCopy()
	for _, own := range r {
		own.Values = slices.Compact(slices.Sorted(slices.Values(own.Values)))
		both.MatchExpressions = append(both.MatchExpressions, own)
	}
	return both
}
