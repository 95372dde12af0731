package generate

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// reads remembers the lookups of one evaluation. Only those
// whose result is handed to the generator become sources, and are watched.
type reads struct {
	// found holds, for each object, the lookup that last returned it.
	found map[place]*generate.Source
	// missing are the reads that found no object, and empty the lists that found none.
	missing, empty []*generate.Source
}

// Got implements eval.Observer.
func (r *reads) Got(ref eval.Ref, object value.Value, err error) {
	switch {
	case ref.Subresource != "":
	case err == nil:
		ref.Namespace = strings.Clone(object.At("metadata", "namespace").Str()) // none, for a cluster-wide kind
		r.found[placeOf(ref)] = &generate.Source{Ref: ref}
	case apierrors.IsNotFound(err):
		r.missing = append(r.missing, &generate.Source{Ref: ref, Missing: true})
	}
}

// Listed implements eval.Observer.
func (r *reads) Listed(ref eval.Ref, selector labels.Selector, objects []value.Value) {
	source := &generate.Source{Ref: ref, Selector: selector}
	if selector == nil {
		source.Selector = labels.Everything()
	}
	if len(objects) == 0 {
		r.empty = append(r.empty, source)
	}
	for _, object := range objects {
		ref.Namespace, ref.Name = object.At("metadata", "namespace").Str(), object.At("metadata", "name").Str()
		r.found[placeOf(ref)] = source
	}
}

// sourceOf returns what to watch for a copy of original. That may have come
// from no lookup: it can be the trigger, or part of a GlobalContextEntry.
func (r *reads) sourceOf(original eval.Ref) *generate.Source {
	at := placeOf(original)
	if r.found[at] == nil {
		original.UID = ""
		r.found[at] = &generate.Source{Ref: original}
	}
	return r.found[at]
}
