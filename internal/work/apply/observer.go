package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Observer is told of an Applier's writes.
type Observer interface {
	// Writing is called before any write is sent. The work that the write fires is
	// stored before the write returns.
	Writing(resource schema.GroupResource, namespace, name string)
	// Wrote is called with the result of a create, update or apply.
	Wrote(stored *unstructured.Unstructured)
}

// observed is a client that tells an observer of its writes.
type observed struct {
	dynamic.ResourceInterface
	observer  Observer
	resource  schema.GroupResource
	namespace string
}

// write sends one write, which a dry run keeps from the observer.
func (o observed) write(name string, dryRun []string, send func() (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	if len(dryRun) > 0 {
		return send()
	}
	o.observer.Writing(o.resource, o.namespace, name)
	stored, err := send()
	if err == nil {
		o.observer.Wrote(stored)
	}
	return stored, err
}

func (o observed) Create(ctx context.Context, object *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.write(object.GetName(), options.DryRun, func() (*unstructured.Unstructured, error) {
		return o.ResourceInterface.Create(ctx, object, options, subresources...)
	})
}

func (o observed) Update(ctx context.Context, object *unstructured.Unstructured, options metav1.UpdateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.write(object.GetName(), options.DryRun, func() (*unstructured.Unstructured, error) {
		return o.ResourceInterface.Update(ctx, object, options, subresources...)
	})
}

func (o observed) Apply(ctx context.Context, name string, object *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.write(name, options.DryRun, func() (*unstructured.Unstructured, error) {
		return o.ResourceInterface.Apply(ctx, name, object, options, subresources...)
	})
}

// Patch does not call Wrote: it changes only labels, and the object's other owners are to notice.
func (o observed) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (*unstructured.Unstructured, error) {
	o.observer.Writing(o.resource, o.namespace, name)
	return o.ResourceInterface.Patch(ctx, name, kind, patch, options, subresources...)
}

func (o observed) Delete(ctx context.Context, name string, options metav1.DeleteOptions, subresources ...string) error {
	o.observer.Writing(o.resource, o.namespace, name)
	return o.ResourceInterface.Delete(ctx, name, options, subresources...)
}
