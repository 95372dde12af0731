package mutate

import (
	"regexp"
	"slices"
	"strings"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// A loop over spec.volumes[?hostPath] may patch /spec/volumes/{{ elementIndex }}. Counted
// within the filtered list, that index would be another volume's. This file gives the
// elements of such a loop the indexes that they have in the whole list.

// filteredPath finds the path that a list starts with, if a filter follows. Its submatches are the
// path, the variable that it starts at, and the rest.
var filteredPath = regexp.MustCompile(`^\s*((request\.object|target|element\d*)((?:\.\w+|\[\d+\])+))(?:\[\])?[\s|]*\[\?`)

// asPointer turns a path such as .spec.containers[0].env into a JSON pointer.
var asPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// filteredList holds the parts of a foreach entry's list expression, such as spec.volumes[?hostPath].name.
type filteredList struct {
	// whole gives the list before it is filtered.
	whole *jmespath.Expr
	// filter is the filter and all that follows it, applied to the current node: @[?hostPath].name.
	filter *jmespath.Expr
	// inTarget is set if the entry filters a list of the trigger and patches a target.
	// It gives the target's list at the same path.
	inTarget *jmespath.Expr
}

// filteredListOf returns nil unless the entry filters a list that its JSON patches address by the loop's index.
func filteredListOf(in *kyvernov1.ForEachMutation, loop *lookup.Loop, ofRequest bool) *filteredList {
	found := filteredPath.FindStringSubmatch(in.List)
	if found == nil {
		return nil
	}
	path, variable, pointer := found[1], found[2], asPointer.Replace(found[3])
	before := `[\s"':]` // The pointer starts at the root of the object.
	if strings.HasPrefix(variable, "element") {
		before = `\}\}` // It starts at the index of an outer loop.
	}
	_, index := loop.Names()
	patches := in.PatchesJSON6902
	if in.ForEach != nil {
		patches = string(in.ForEach.Raw)
	} else {
		index += "|elementIndex"
	}
	if !regexp.MustCompile(before + pointer + `/\{\{ *(` + index + `) *\}\}`).MatchString(patches) {
		return nil
	}
	_, rest, _ := strings.Cut(in.List, path)
	f := &filteredList{}
	// If any of these fails to compile, so has the entry's list.
	f.whole, _ = jmespath.Compile(path)
	f.filter, _ = jmespath.Compile("@" + rest)
	if !ofRequest && variable == "request.object" {
		f.inTarget, _ = jmespath.Compile("target" + found[3])
	}
	return f
}

// elements evaluates the entry's list, and puts the elements where its patches look for them.
func (f *forEach) elements(s *eval.State) (lookup.Elements, error) {
	elements, err := f.Elements(s)
	if err != nil || f.filtered == nil || len(elements.Items) == 0 {
		return elements, err
	}
	spread, err := f.filtered.spread(s, elements.Items)
	if jmespath.IsMissingKey(err) { // The elements are a default, or the target has no such list.
		return elements, nil
	}
	elements.Items = spread
	return elements, err
}

// spread returns a list as long as the whole one, with each element at the index of its item.
// The rest is null, which a loop passes over but counts. Elements that do not come from
// the patched list are returned as they are.
func (f *filteredList) spread(s *eval.State, elements []value.Value) ([]value.Value, error) {
	whole, err := f.whole.Eval(&s.Scope)
	if err != nil {
		return nil, err
	}
	if f.inTarget != nil {
		patched, err := f.inTarget.Eval(&s.Scope)
		if err != nil || !startsAlike(patched.Items(), whole.Items()) {
			return elements, err
		}
	}
	if spread, complete := spreadOver(whole.Items(), elements); complete {
		return spread, nil
	}
	projected, err := f.projectEach(s, whole.Items())
	if err != nil {
		return nil, err
	}
	if spread, complete := spreadOver(projected, elements); complete {
		return spread, nil
	}
	return elements, nil
}

// startsAlike reports whether a target's list has an item of the same name for each of the trigger's.
func startsAlike(target, trigger []value.Value) bool {
	sameName := func(a, b value.Value) bool { return value.Equal(a.At("name"), b.At("name")) }
	return len(target) >= len(trigger) && slices.EqualFunc(target[:len(trigger)], trigger, sameName)
}

// projectEach applies the filter to each item alone. It returns the element that
// each item becomes, or null for one that does not become exactly one.
func (f *filteredList) projectEach(s *eval.State, items []value.Value) ([]value.Value, error) {
	projected := make([]value.Value, len(items))
	for i, item := range items {
		result, err := f.filter.Search(&s.Scope, value.Array(item))
		if scope.IsAbort(err) {
			return nil, err
		}
		if elements := result.Items(); len(elements) == 1 {
			projected[i] = elements[0]
		}
	}
	return projected, nil
}

// spreadOver returns whole with null for each value that is not among the elements.
// It reports whether it has found them all, in their order.
func spreadOver(whole, elements []value.Value) (_ []value.Value, complete bool) {
	spread, next := make([]value.Value, len(whole)), 0
	for i, item := range whole {
		if next < len(elements) && value.Equal(item, elements[next]) {
			spread[i] = item
			next++
		}
	}
	return spread, next == len(elements)
}
