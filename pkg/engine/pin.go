package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// pins reports whether the rule at a position verifies images.
func (s *Set) pins(position int32) bool { return s.rules[position].Type == VerifyImages }

// pin runs the mutating phase of the rules that verify images, and appends their results.
// It denies nothing. Whatever keeps an image from being pinned is met again in the
// validating phase, where the rule's action and failurePolicy decide.
func (r *run) pin(positions []int32, results []Result) []Result {
	defer func(arrived value.Value) { r.Arrived = arrived }(r.Arrived)
	for _, position := range positions {
		rule, object := r.set.rules[position], r.Object
		r.Arrived = object // so that the rule's variables hold the images that mutate rules have left
		outcome := r.withRule(rule, func() (outcome eval.Outcome) {
			if admitted, _ := r.admits(rule); admitted {
				object, outcome = rule.code.Mutator.Mutate(&r.State, object)
				rule.code.Annotate(&r.State, &outcome)
			}
			return outcome
		})
		changed := !value.Equal(object, r.Object)
		if changed {
			r.SetRequest(r.WithObject(object))
		}
		if outcome.Status == eval.Pass {
			result := r.result(rule, outcome)
			result.Unchanged = !changed
			results = append(results, result)
		}
	}
	return results
}
