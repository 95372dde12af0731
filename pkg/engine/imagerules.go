package engine

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// Rules that verify images wait for registries. They run after the other rules, and side
// by side. Otherwise a registry that hangs would use up the time of every later rule, and
// failurePolicy: Ignore would admit what those forbid.

// verifiesImages reports whether the rule at a position verifies images.
func (s *Set) verifiesImages(position int32) bool { return s.rules[position].Type == VerifyImages }

// sideBySide calls do with every number below n, and waits for the calls. Each call has
// a run to itself, on the request of r. A tag has the same digest in all of them.
func (e *Engine) sideBySide(r *run, n int, do func(own *run, i int)) {
	if n == 1 {
		do(r, 0)
		return
	}
	digests := r.Digests()
	session := verify.Open(&r.State)
	if r.explain != nil {
		session = session.InOrder()
	}
	session.Each(n, func(i int) {
		own := e.newRun(r.Context(), r.Phase, r.set, r.Request, r.explain)
		defer own.finish()
		own.ShareDigests(digests)
		do(own, i)
	})
}

// validateAll returns the results of the rules at some positions, in the order of those.
func (e *Engine) validateAll(r *run, positions []int32) []Result {
	// The steps of an explanation are told in the order of the rules.
	if !r.set.hasImageRules || len(positions) == 1 || r.explain != nil || !slices.ContainsFunc(positions, r.set.verifiesImages) {
		return r.validateInOrder(positions)
	}
	others, waiting := r.set.splitImageRules(positions)
	parts := make([][]Result, len(waiting), len(waiting)+1)
	parts = append(parts, r.validateInOrder(others))
	e.sideBySide(r, len(waiting), func(own *run, i int) { parts[i] = own.validateInOrder(waiting[i]) })

	results := make([]Result, 0, len(positions))
	for _, position := range positions {
		isNext := func(part []Result) bool { return len(part) > 0 && part[0].Rule == r.set.rules[position] }
		if i := slices.IndexFunc(parts, isNext); i >= 0 {
			results, parts[i] = append(results, parts[i][0]), parts[i][1:]
		}
	}
	return results
}

// splitImageRules puts each rule that verifies images in a group of its own. Under
// applyRules: One a rule depends on those before it, so its whole policy is one group.
func (s *Set) splitImageRules(positions []int32) (others []int32, groups [][]int32) {
	for ofPolicy := range s.byProgram(positions) {
		if s.rules[ofPolicy[0]].policy.applyOne && slices.ContainsFunc(ofPolicy, s.verifiesImages) {
			groups = append(groups, ofPolicy)
			continue
		}
		for i, position := range ofPolicy {
			if s.verifiesImages(position) {
				groups = append(groups, ofPolicy[i:i+1])
			} else {
				others = append(others, position)
			}
		}
	}
	return others, groups
}
