package listed

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// labelBytes is about what a decoded label takes.
const labelBytes = 100

// wholeKind holds the objects of a kind that rules read many of.
type wholeKind struct {
	// reads counts the different reads that have been asked for.
	reads    int
	resource engine.APIResource
	// namespace is the one that was listed, or empty for all.
	namespace string
	// complete says that the list was read to its end.
	complete bool
	// objects is by namespace, and then by name.
	objects map[string]map[string]item
}

type item struct {
	labels  labels.Set
	encoded []byte
}

// wholeKindFor returns the objects of a read's kind, if there have been enough reads
// to list it. It returns nil for a read that has its own reply.
func (l *Lookups) wholeKindFor(ctx context.Context, key request) *wholeKind {
	if _, known := l.replies[key]; known || key.ref.Subresource != "" {
		return nil
	}
	k := kind{key.ref.APIVersion, key.ref.Kind}
	if l.kinds[k] == nil {
		l.kinds[k] = &wholeKind{namespace: l.namespace}
	}
	whole := l.kinds[k]
	whole.reads++
	if whole.reads <= listAfter {
		return nil
	}
	if whole.objects == nil {
		whole.objects = map[string]map[string]item{}
		whole.complete = l.fill(ctx, k, whole)
	}
	return whole
}

// fill lists a kind for as long as there is room, and reports whether it got to the end.
func (l *Lookups) fill(ctx context.Context, k kind, whole *wholeKind) bool {
	resource, err := l.ResourceFor(ctx, k.apiVersion, k.kind)
	if err != nil {
		return false
	}
	whole.resource = resource
	objects := l.Dynamic().Resource(resource.Resource).Namespace(l.namespace)
	for page, err := range cluster.Pages(ctx, objects.List, metav1.ListOptions{Limit: cluster.PageSize}) {
		if err != nil {
			return false
		}
		for i := range page.Items {
			if l.bytes >= maxBytes {
				return false
			}
			l.bytes += whole.add(&page.Items[i])
		}
	}
	return true
}

// add returns the bytes that an object takes.
func (w *wholeKind) add(object *unstructured.Unstructured) int {
	namespace := object.GetNamespace()
	if w.objects[namespace] == nil {
		w.objects[namespace] = map[string]item{}
	}
	it := item{labels: object.GetLabels(), encoded: encode(object)}
	w.objects[namespace][object.GetName()] = it
	return len(it.encoded) + labelBytes*len(it.labels)
}

// covers reports whether the list shows all that there is in a reference's namespace.
func (w *wholeKind) covers(ref engine.Ref) bool {
	return w.complete && (w.namespace == "" || w.namespace == ref.Namespace)
}

func (w *wholeKind) get(ref engine.Ref) ([]byte, bool) {
	if !w.resource.Namespaced {
		ref.Namespace = ""
	}
	it, found := w.objects[ref.Namespace][ref.Name]
	return it.encoded, found
}

// list returns the objects in the order of the API server, which sorts by NAMESPACE/NAME.
func (w *wholeKind) list(namespace string, selector labels.Selector) [][]byte {
	namespaces := []string{namespace}
	if namespace == "" || !w.resource.Namespaced {
		namespaces = slices.SortedFunc(maps.Keys(w.objects), func(a, b string) int { return cmp.Compare(a+"/", b+"/") })
	}
	var selected [][]byte
	for _, namespace := range namespaces {
		objects := w.objects[namespace]
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			if it := objects[name]; selector.Matches(it.labels) {
				selected = append(selected, it.encoded)
			}
		}
	}
	return selected
}
