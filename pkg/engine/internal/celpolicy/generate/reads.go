package generate

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// reads is a cluster that remembers the lookups of one evaluation. Only those
// whose result is handed to the generator become sources, and are watched.
type reads struct {
	eval.Cluster

	// found holds, for each object, the lookup that last returned it.
	found map[place]*generate.Source
	// missing are the reads that found no object, and empty the lists that found none.
	missing, empty []*generate.Source
}

func (r *reads) over(cluster eval.Cluster) eval.Cluster {
	r.Cluster, r.found = cluster, map[place]*generate.Source{}
	return r
}

func (r *reads) Get(ctx context.Context, ref eval.Ref) (*unstructured.Unstructured, error) {
	object, err := r.Cluster.Get(ctx, ref)
	switch {
	case ref.Subresource != "":
	case err == nil:
		ref.Namespace = object.GetNamespace() // none, for a cluster-wide kind
		r.found[placeOf(ref)] = &generate.Source{Ref: ref}
	case apierrors.IsNotFound(err):
		r.missing = append(r.missing, &generate.Source{Ref: ref, Missing: true})
	}
	return object, err
}

func (r *reads) List(ctx context.Context, ref eval.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	objects, err := r.Cluster.List(ctx, ref, selector)
	source := &generate.Source{Ref: ref, Selector: selector}
	if selector == nil {
		source.Selector = labels.Everything()
	}
	if err == nil && len(objects) == 0 {
		r.empty = append(r.empty, source)
	}
	for i := range objects {
		ref.Namespace, ref.Name = objects[i].GetNamespace(), objects[i].GetName()
		r.found[placeOf(ref)] = source
	}
	return objects, err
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
