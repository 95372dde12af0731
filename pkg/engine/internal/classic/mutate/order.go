package mutate

import (
	"slices"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/expr/declared"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// order says in which direction a foreach entry goes through its list.
type order struct {
	descending bool
	// positions are the paths of the element's fields by which the patch removes items,
	// such as the key that items() gives to each item of a list.
	positions [][]string
}

// orderOf returns the entry's own order, or else the default. A strategic merge moves
// the entry that it patches to the front of its list, so visiting the elements backwards
// keeps the list's order. A removal shifts the items after it, so those must have been
// visited already.
func orderOf(in *kyvernov1.ForEachMutation, loop *lookup.Loop, p patch) order {
	if in.Order != "" {
		return order{descending: in.Order == kyvernov1.Descending}
	}
	o := order{descending: in.PatchStrategicMerge != nil}
	element, index := loop.Names()
	for _, path := range removesBy(p) {
		switch {
		case path[0] == index:
			o.descending = true
		case path[0] == element && len(path) > 1:
			o.positions = append(o.positions, path[1:])
		}
	}
	return o
}

// descends reports whether the elements are visited from the last to the first.
func (o *order) descends(elements []value.Value) bool {
	return o.descending || slices.ContainsFunc(o.positions, func(path []string) bool { return rises(elements, path) })
}

// rises reports whether each element has a greater whole number at path than the one before it.
func rises(elements []value.Value, path []string) bool {
	var previous int64
	for i, element := range elements {
		position, whole := element.At(path...).Int()
		if !whole || i > 0 && position <= previous {
			return false
		}
		previous = position
	}
	return true
}

// removesBy returns the paths of the variables by which p, or a patch inside it, removes list items.
func removesBy(p patch) (paths [][]string) {
	switch p := p.(type) {
	case *jsonPatch:
		return p.removesBy
	case *loops:
		for i := range p.entries {
			paths = append(paths, removesBy(p.entries[i].patch)...)
		}
	}
	return paths
}

// removalPaths returns the path of each variable on which the index of a removal is based.
// Other arithmetic does not count, since with it the author may already allow for
// earlier removals.
func removalPaths(patchText string, variables declared.Variables) (paths [][]string) {
	for _, expression := range jsonpatch.RemovalIndexes(patchText) {
		index, err := template.Compile(value.String("{{"+expression+"}}"), "")
		if err != nil {
			continue // Compiling the patch has reported it.
		}
		if path := variables.Resolve(index.BasePath()); path != nil {
			paths = append(paths, path)
		}
	}
	return paths
}
