package mutate

import (
	"regexp"
	"strings"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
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

// filteredList is the list of an entry that filters what its JSON patches address by the loop's index.
type filteredList struct {
	// whole gives the list before it is filtered.
	whole *jmespath.Expr
	// pairs is set if a projection follows the filter. It gives each element beside its item.
	pairs *jmespath.Expr
	// inTarget is set if the entry filters a list of the trigger and patches a target.
	// It gives the target's list at the same path.
	inTarget *jmespath.Expr
}

// filteredListOf returns nil for any other entry.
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
	list, err := jmespath.Compile(in.List)
	if err != nil {
		return nil // The loop has reported it.
	}
	// The paths compile, since the list starts with one of them.
	f := &filteredList{pairs: list.Paired()}
	f.whole, _ = jmespath.Compile(path)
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
		if err != nil || !value.Equal(whole, patched) {
			return elements, err
		}
	}
	selected, projected, err := f.selection(s, elements)
	if err != nil {
		return nil, err
	}
	spread, next := make([]value.Value, len(whole.Items())), 0
	for i, item := range whole.Items() {
		if next < len(selected) && value.Equal(item, selected[next]) {
			spread[i] = projected[next]
			next++
		}
	}
	if next != len(elements) {
		return elements, nil
	}
	return spread, nil
}

// selection returns the items that pass the filter, and the element that each becomes.
func (f *filteredList) selection(s *eval.State, elements []value.Value) (selected, projected []value.Value, _ error) {
	if f.pairs == nil {
		return elements, elements, nil
	}
	pairs, err := f.pairs.Eval(&s.Scope)
	for _, pair := range pairs.Items() {
		if item, element := pair.Items()[0], pair.Items()[1]; !element.IsNull() {
			selected = append(selected, item)
			projected = append(projected, element)
		}
	}
	return selected, projected, err
}
