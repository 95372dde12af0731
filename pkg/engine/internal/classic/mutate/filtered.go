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

// wholeListOf returns the list that an entry filters, if the entry's JSON patches address
// that list by the loop's index. Otherwise it returns nil.
func wholeListOf(in *kyvernov1.ForEachMutation, loop *lookup.Loop) *jmespath.Expr {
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
	whole, _ := jmespath.Compile(path) // If it fails, so has the entry's list.
	return whole
}

// elements evaluates the entry's list, and puts the elements where its patches look for them.
func (f *forEach) elements(s *eval.State) (lookup.Elements, error) {
	elements, err := f.Elements(s)
	if err != nil || f.wholeList == nil || len(elements.Items) == 0 {
		return elements, err
	}
	whole, err := f.wholeList.Eval(&s.Scope)
	if jmespath.IsMissingKey(err) { // The elements are a default.
		return elements, nil
	}
	elements.Items = spreadOver(whole.Items(), elements.Items)
	return elements, err
}

// spreadOver returns whole with null for each item that was not selected. A loop passes over
// those, but counts them. If selected is not a part of whole, it is returned as it is.
func spreadOver(whole, selected []value.Value) []value.Value {
	spread, next := make([]value.Value, len(whole)), 0
	for i, item := range whole {
		if next < len(selected) && value.Equal(item, selected[next]) {
			spread[i] = item
			next++
		}
	}
	if next < len(selected) {
		return selected
	}
	return spread
}
