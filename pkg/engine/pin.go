package engine

import (
	"cmp"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/internal/verify"
)

// pin runs the mutating phase of the rules that verify images, and returns their results.
// It denies nothing. Whatever keeps an image from being pinned is met again in the
// validating phase, where the rule's action and failurePolicy decide.
func (e *Engine) pin(r *run, positions []int32) []Result {
	if len(positions) == 0 {
		return nil
	}
	objects, results := make([]value.Value, len(positions)), make([][]Result, len(positions))
	e.sideBySide(r, len(positions), func(own *run, i int) {
		objects[i], results[i] = own.pinBy(own.set.rules[positions[i]])
	})
	pinned := mergeAllPins(r.Object, objects)
	if !value.Equal(pinned, r.Object) {
		enforced, audited := e.hiddenByPins(r, pinned)
		if enforced {
			return nil // the validating phase now meets the tags, and refuses them
		}
		for i, position := range positions {
			if slices.Contains(audited, r.set.rules[position]) {
				objects[i], results[i] = r.Object, nil
			}
		}
		if len(audited) > 0 {
			pinned = mergeAllPins(r.Object, objects)
		}
	}
	if !value.Equal(pinned, r.Object) {
		r.SetRequest(r.WithObject(pinned))
	}
	return slices.Concat(results...)
}

// pinBy returns the run's object as one rule pins it, with the rule's result if it has one.
func (r *run) pinBy(rule *Rule) (value.Value, []Result) {
	defer func(arrived value.Value) { r.Arrived = arrived }(r.Arrived)
	object := r.Object
	r.Arrived = object // so that the rule's variables hold the images that mutate rules have left
	outcome := r.withRule(rule, func() (outcome eval.Outcome) {
		if admitted, _ := r.admits(rule); admitted {
			object, outcome = rule.code.Mutator.Mutate(&r.State, object)
			rule.code.Annotate(&r.State, &outcome)
		}
		return outcome
	})
	if outcome.Status != eval.Pass {
		return object, nil
	}
	result := r.result(rule, outcome)
	result.Unchanged = value.Equal(object, r.Object)
	return object, []Result{result}
}

// hiddenByPins finds the violations that pinning would hide. A rule whose conditions look
// for a tag no longer applies once any rule has pinned that tag, so it is judged here, even
// if it belongs to another webhook. It reports whether such a rule denies the request, and
// which would only report or warn.
func (e *Engine) hiddenByPins(r *run, pinned value.Value) (enforced bool, audited []*Rule) {
	set := cmp.Or(r.set.imagePolicies, r.set)
	var rules []*Rule
	for _, position := range set.candidates(eval.Validating, r.Request) {
		if set.verifiesImages(position) {
			rules = append(rules, set.rules[position])
		}
	}
	hidden, blocks := make([]bool, len(rules)), make([]bool, len(rules))
	digests, after := r.Digests(), r.WithObject(pinned)
	verify.Open(&r.State).Each(len(rules), func(i int) {
		own := e.newRun(r.Context(), eval.Validating, set, after, nil)
		defer own.finish()
		own.checkConditions = true // the API server has checked only this webhook's, and on the tags
		own.ShareDigests(digests)
		hidden[i], blocks[i] = own.violatesUnnoticed(rules[i], r.Request)
	})
	for i, rule := range rules {
		if hidden[i] && !blocks[i] {
			audited = append(audited, rule)
		}
	}
	return slices.Contains(blocks, true), audited
}

// violatesUnnoticed reports whether the run's pinned object fails a rule that leaves it out,
// but that applied to the request before pinning. blocks says that this denies the request.
func (r *run) violatesUnnoticed(rule *Rule, unpinned *eval.Request) (violates, blocks bool) {
	var applies bool
	gate := r.withRule(rule, func() (outcome eval.Outcome) {
		applies, outcome = r.admits(rule)
		return outcome
	})
	if applies || gate.Status == eval.Error || gate.Exceptions != 0 {
		return false, false
	}
	pinned, enforced := r.Request, rule.code.Action.MayEnforce()
	verdict := r.withRule(rule, func() eval.Outcome {
		r.SetRequest(unpinned)
		r.Arrived = unpinned.Object
		if admitted, _ := r.admits(rule); !admitted {
			return eval.Outcome{}
		}
		if here, err := rule.code.Action.Enforced(&r.State); err == nil {
			enforced = here
		}
		r.SetRequest(pinned)
		return rule.code.Validator.Validate(&r.State, pinned.Object)
	})
	violates = verdict.Status == eval.Fail || verdict.Status == eval.Error
	return violates, violates && enforced && rule.denies(&verdict)
}

// mergeAllPins joins the copies of an object that several rules have pinned.
func mergeAllPins(original value.Value, copies []value.Value) value.Value {
	pinned := copies[0]
	for _, object := range copies[1:] {
		pinned = mergePins(original, pinned, object)
	}
	return pinned
}

// mergePins joins two copies of an object, in which rules have replaced strings.
// Where both have replaced the same one, the first holds.
func mergePins(original, first, second value.Value) value.Value {
	switch {
	case value.Equal(original, second):
		return first
	case value.Equal(original, first):
		return second
	case original.Kind() == value.KindArray:
		items, originals, seconds := slices.Clone(first.Items()), original.Items(), second.Items()
		for i := range items {
			items[i] = mergePins(originals[i], items[i], seconds[i])
		}
		return value.Array(items...)
	}
	for _, member := range second.Members() {
		first = first.With(member.Key, mergePins(original.At(member.Key), first.At(member.Key), member.Value))
	}
	return first
}
