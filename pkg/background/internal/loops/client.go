package loops

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Client returns a client that notes each write before it is sent. Afterwards
// would be too late: a write's work is stored before the write returns.
func (t *Tracker) Client(next dynamic.Interface) dynamic.Interface { return client{t, next} }

type client struct {
	tracker *Tracker
	next    dynamic.Interface
}

func (c client) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	all := c.next.Resource(resource)
	return objects{ResourceInterface: all, all: all, tracker: c.tracker, resource: resource.GroupResource().String()}
}

type objects struct {
	dynamic.ResourceInterface
	all                 dynamic.NamespaceableResourceInterface
	tracker             *Tracker
	resource, namespace string
}

func (o objects) Namespace(namespace string) dynamic.ResourceInterface {
	o.ResourceInterface, o.namespace = o.all.Namespace(namespace), namespace
	return o
}

// writing notes a write, and returns the client to make it with.
func (o objects) writing(ctx context.Context, name string) dynamic.ResourceInterface {
	o.tracker.note(ctx, object{o.resource, o.namespace, name})
	return o.ResourceInterface
}

func (o objects) Create(ctx context.Context, body *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.writing(ctx, body.GetName()).Create(ctx, body, options, subresources...)
}

func (o objects) Update(ctx context.Context, body *unstructured.Unstructured, options metav1.UpdateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.writing(ctx, body.GetName()).Update(ctx, body, options, subresources...)
}

func (o objects) Apply(ctx context.Context, name string, body *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.writing(ctx, name).Apply(ctx, name, body, options, subresources...)
}

func (o objects) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return o.writing(ctx, name).Patch(ctx, name, kind, patch, options, subresources...)
}

func (o objects) Delete(ctx context.Context, name string, options metav1.DeleteOptions, subresources ...string) error {
	return o.writing(ctx, name).Delete(ctx, name, options, subresources...)
}
