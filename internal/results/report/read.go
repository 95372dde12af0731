package report

import (
	"context"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// readsPerPage is about how many reads of one object cost as much as a page of a list.
const readsPerPage = 32

// readByListing lists a kind in a namespace, for as long as that is cheaper than
// reading each object. The objects that it does not reach are read one by one later.
func (c *Collector) readByListing(ctx context.Context, place engine.Ref, objects []*pendingObject) {
	unconfirmed := make(map[string]*pendingObject, len(objects))
	for _, o := range objects {
		if !o.confirmed() {
			unconfirmed[o.subject.Name] = o
		}
	}
	pagesLeft := len(unconfirmed) / readsPerPage
	if pagesLeft == 0 {
		return
	}
	for page, err := range c.pages(ctx, place, "") {
		if err != nil {
			return
		}
		for i := range page.Items {
			if o := unconfirmed[page.Items[i].Name]; o != nil {
				o.read, o.stored = true, trimmedMeta(&page.Items[i])
			}
		}
		pagesLeft--
		if pagesLeft == 0 && page.Continue != "" {
			return
		}
	}
	// The list was read to its end, so the objects that it lacks do not exist.
	for _, o := range unconfirmed {
		o.read = true
	}
}

// trimmedMeta copies the metadata that confirms a write, so that the rest can be
// freed.
func trimmedMeta(object *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
	stored := object.ObjectMeta
	stored.Annotations = nil
	for i := range stored.ManagedFields {
		stored.ManagedFields[i].FieldsV1 = nil
	}
	return &stored
}

// reader waits for the limit on reads, and returns the client for a kind.
func (c *Collector) reader(ctx context.Context, ref engine.Ref) (metadata.ResourceInterface, error) {
	if err := c.reads.Wait(ctx); err != nil {
		return nil, err
	}
	resource, err := c.cluster.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	return c.cluster.Metadata().Resource(resource.Resource).Namespace(ref.Namespace), nil
}

// get returns nil for an object that does not exist.
func (c *Collector) get(ctx context.Context, ref engine.Ref) (*metav1.ObjectMeta, error) {
	client, err := c.reader(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	object, err := client.Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return trimmedMeta(object), nil
}

// pages lists the metadata of a kind in a namespace. Each page counts as one read.
func (c *Collector) pages(ctx context.Context, place engine.Ref, selector string) iter.Seq2[*metav1.PartialObjectMetadataList, error] {
	list := func(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
		client, err := c.reader(ctx, place)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
		defer cancel()
		return client.List(ctx, options)
	}
	return cluster.Pages(ctx, list, metav1.ListOptions{LabelSelector: selector, Limit: cluster.LargePageSize})
}
