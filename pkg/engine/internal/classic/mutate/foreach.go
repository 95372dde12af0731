package mutate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/merge"
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
)

// loops applies a patch to the whole object once per element.
type loops struct {
	entries []forEach
	// ofRequest is set if the rule patches the request's object and not a target.
	// Each entry then sees the changes of earlier entries in request.object.
	ofRequest bool
}

type forEach struct {
	lookup.Loop
	order order
	patch patch
	// filtered is set if the index of an element counts in the list that the entry filters.
	filtered *filteredList
}

func compileLoops(b *build.Builder, entries []kyvernov1.ForEachMutation, ofRequest bool, path *field.Path) *loops {
	l := &loops{make([]forEach, len(entries)), ofRequest}
	for i := range entries {
		in, out, at := &entries[i], &l.entries[i], path.Index(i)
		if in.Order != "" && in.Order != kyvernov1.Ascending && in.Order != kyvernov1.Descending {
			b.Add(field.NotSupported(at.Child("order"), in.Order, []kyvernov1.ForEachOrder{kyvernov1.Ascending, kyvernov1.Descending}))
		}
		out.Loop = lookup.CompileLoop(b, in.List, in.Context, in.Preconditions, at, func() {
			patches := build.Count(in.PatchStrategicMerge != nil, in.PatchesJSON6902 != "")
			switch {
			case in.ForEach != nil && (patches > 0 || in.Context != nil || in.Preconditions != nil):
				b.Invalid(at, "a nested foreach cannot contain other declarations")
			case in.ForEach != nil:
				inner := at.Child("foreach")
				out.patch = compileLoops(b, build.Decode[[]kyvernov1.ForEachMutation](b, in.ForEach.Raw, inner), ofRequest, inner)
			case patches != 1:
				b.Invalid(at, "exactly one of patchStrategicMerge and patchesJson6902 must be specified")
			case in.PatchesJSON6902 != "":
				out.patch = compileJSONPatch(b, in.PatchesJSON6902, at.Child("patchesJson6902"))
			default:
				out.patch = compileMerge(b, in.PatchStrategicMerge, at.Child("patchStrategicMerge"))
			}
		})
		out.order = orderOf(in, &out.Loop, out.patch)
		out.filtered = filteredListOf(in, &out.Loop, ofRequest)
	}
	return l
}

func (l *loops) apply(s *eval.State, object *draft.Node) error {
	for i := range l.entries {
		entry := &l.entries[i]
		if l.ofRequest && i > 0 {
			s.SetRequest(s.WithObject(object.Value()))
		}
		elements, err := entry.elements(s)
		if err != nil {
			return fmt.Errorf("failed to evaluate list %s: %w", entry, err)
		}
		var series merge.Series
		descends := entry.order.descends(elements.Items)
		for j := range elements.Items {
			if descends {
				j = len(elements.Items) - 1 - j
			}
			if err := entry.visit(s, elements, j, object, &series); err != nil {
				return fmt.Errorf("failed to mutate elements: %w", err)
			}
		}
	}
	return nil
}

func (f *forEach) visit(s *eval.State, elements lookup.Elements, i int, object *draft.Node, series *merge.Series) error {
	defer s.Restore(s.Save())
	applies, err := f.Enter(s, elements, i)
	if err != nil {
		return fmt.Errorf("failed to evaluate preconditions: %w", err)
	}
	if !applies {
		return nil
	}
	if m, merges := f.patch.(*strategicMerge); merges {
		return m.applyIn(series, s, object)
	}
	return f.patch.apply(s, object)
}
