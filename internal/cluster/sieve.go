package cluster

import (
	"context"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

// ObjectsWhere is Objects for a caller that wants few of them, and can tell which by
// their metadata. It lists metadata, which is far cheaper to decode, and reads a
// page in full only if that holds a wanted object.
func ObjectsWhere(ctx context.Context, objects dynamic.ResourceInterface, heads metadata.ResourceInterface, wanted func(metav1.Object) bool) iter.Seq2[*unstructured.Unstructured, error] {
	list := func(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
		page, err := heads.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			if wanted(&page.Items[i]) {
				return objects.List(ctx, options) // a continue token does not depend on the form of the list
			}
		}
		skipped := &unstructured.UnstructuredList{}
		skipped.SetContinue(page.Continue)
		return skipped, nil
	}
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for page, err := range Pages(ctx, list, metav1.ListOptions{Limit: LargePageSize}) {
			if err != nil {
				if !apierrors.IsMethodNotSupported(err) {
					yield(nil, err)
				}
				return
			}
			for i := range page.Items {
				if wanted(&page.Items[i]) && !yield(&page.Items[i], nil) {
					return
				}
			}
		}
	}
}
