package engine

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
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
	pinned := objects[0]
	for _, object := range objects[1:] {
		pinned = mergePins(r.Object, pinned, object)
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
