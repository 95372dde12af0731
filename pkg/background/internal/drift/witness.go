package drift

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/hint"
	"sluice.dev/sluice/internal/work/inventory"
)

type watcherKey struct{}

// Begin announces a pass for a key, and returns the context to run it in.
func (w *Watcher) Begin(ctx context.Context, key inventory.Key) context.Context {
	w.with(func(x *index) { x.begin(key) })
	return context.WithValue(ctx, watcherKey{}, w)
}

// Witness returns a client whose writes are not taken for drift, if they are made
// in a context from Begin. So two rules that want one object do not fight over it.
func Witness(client dynamic.Interface) dynamic.Interface { return witness{client} }

type witness struct{ client dynamic.Interface }

func (w witness) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	objects := w.client.Resource(resource)
	return namespaceable{witnessed{objects}, objects}
}

type namespaceable struct {
	witnessed
	all dynamic.NamespaceableResourceInterface
}

func (n namespaceable) Namespace(name string) dynamic.ResourceInterface {
	return witnessed{n.all.Namespace(name)}
}

type witnessed struct{ dynamic.ResourceInterface }

func (w witnessed) Create(ctx context.Context, object *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	stored, err := w.ResourceInterface.Create(ctx, object, options, subresources...)
	report(ctx, stored, options.DryRun)
	return stored, err
}

func (w witnessed) Update(ctx context.Context, object *unstructured.Unstructured, options metav1.UpdateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	stored, err := w.ResourceInterface.Update(ctx, object, options, subresources...)
	report(ctx, stored, options.DryRun)
	return stored, err
}

func (w witnessed) Apply(ctx context.Context, name string, object *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string) (*unstructured.Unstructured, error) {
	stored, err := w.ResourceInterface.Apply(ctx, name, object, options, subresources...)
	report(ctx, stored, options.DryRun)
	return stored, err
}

// report tells the context's watcher of a write. Stored is nil if that failed.
func report(ctx context.Context, stored *unstructured.Unstructured, dryRun []string) {
	w, ok := ctx.Value(watcherKey{}).(*Watcher)
	if !ok || stored == nil || len(dryRun) > 0 {
		return
	}
	if _, generated, _ := unstructured.NestedString(stored.Object, "metadata", "labels", hint.GeneratedLabel); generated {
		n := dependency{scope{kind: stored.GroupVersionKind().GroupKind(), generated: true}, nameOf(stored)}
		w.with(func(x *index) { x.wrote(n, stored.GetResourceVersion()) })
	}
}
