package engine

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// A mutation for Pods runs on a controller's template, and again on each Pod that is made
// from it. One that would take effect twice, such as adding a prefix, is left to the Pods.

// repeating holds the rules that would take effect twice in a controller's Pods.
type repeating struct {
	// leftToPods are those that did not patch the template.
	leftToPods []*Rule
	// keptInTemplate are those that must, because other rules keep them from the Pods.
	keptInTemplate []*Rule
}

// leaveToPods returns a skip if a rule, which has turned the object into patched, would
// take effect again in the Pods. Otherwise it returns the rule's own outcome.
func (r *run) leaveToPods(rule *Rule, patched value.Value, outcome eval.Outcome) eval.Outcome {
	if value.Equal(patched, r.Object) || slices.Contains(r.repeating.keptInTemplate, rule) {
		return outcome
	}
	try := func(controller value.Value) (value.Value, bool) { return r.tryCreation(rule, controller) }
	if !rule.code.Repeats(r.Object, patched, try) {
		return outcome
	}
	r.repeating.leftToPods = append(r.repeating.leftToPods, rule)
	skip := eval.LeftToPods("the patch cannot be applied twice")
	skip.Properties = outcome.Properties
	return skip
}

// takeBackFromPods finds the rules that were left to the Pods, but would not change those of
// the final template, as when a later rule has marked it as done. It reports whether there
// are any. The mutations must then start over, and those rules will patch the template.
func (r *run) takeBackFromPods() (found bool) {
	for _, rule := range r.repeating.leftToPods {
		if patched, ok := r.tryCreation(rule, r.Object); ok && value.Equal(patched, r.Object) {
			r.repeating.keptInTemplate = append(r.repeating.keptInTemplate, rule)
			found = true
		}
	}
	r.repeating.leftToPods = nil
	return found
}

// tryCreation runs a rule as if a controller were being created, and reports whether that
// went without an error. It is neither explained nor traced.
func (r *run) tryCreation(rule *Rule, controller value.Value) (patched value.Value, ok bool) {
	arrived, explain, explainStep, trace := r.Arrived, r.explain, r.Explain, r.Trace
	defer func() { r.Arrived, r.explain, r.Explain, r.Trace = arrived, explain, explainStep, trace }()
	r.Arrived, r.explain, r.Explain, r.Trace = controller, nil, nil, nil

	defer r.Restore(r.Save())
	r.SetRequest(r.AsCreationOf(controller))
	patched, _, outcome := r.mutateWith(rule)
	return patched, outcome.Status != Error && !outcome.LeftToPods
}
