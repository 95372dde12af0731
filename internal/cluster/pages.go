package cluster

import (
	"context"
	"errors"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
)

const (
	// PageSize suits a caller that holds a page while it works on its objects. It is
	// half of LargePageSize.
	PageSize = 250
	// LargePageSize is the size of kubectl's pages.
	LargePageSize = 500
)

// Pages yields the pages of a list, and ends with the first error. The list
// function is usually a client's List method. A page has at most options.Limit
// objects, and fewer if they would take more than PageBytes.
func Pages[List metav1.ListInterface](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions) iter.Seq2[List, error] {
	return pages(ctx, withinBytes(list, PageBytes), options)
}

// pages follows the continue tokens of a list. If the caller is so slow that one
// expires, the list resumes at the same key in the cluster's newer state. client-go's
// pager would fail there, or read everything again at once.
func pages[List metav1.ListInterface](ctx context.Context, list listFunc[List], options metav1.ListOptions) iter.Seq2[List, error] {
	return func(yield func(List, error) bool) {
		next := options
		for {
			page, err := list(ctx, next)
			if token := resumeToken(err); token != "" {
				next.Continue = token
				continue
			}
			if !yield(page, err) || err != nil {
				return
			}
			next.Continue = page.GetContinue()
			if next.Continue == "" {
				return
			}
		}
	}
}

// resumeToken returns the token that the API server offers in place of an expired
// one. It is empty for any other error.
func resumeToken(err error) string {
	var status apierrors.APIStatus
	if apierrors.IsResourceExpired(err) && errors.As(err, &status) {
		return status.Status().Continue
	}
	return ""
}

// Objects yields a resource's objects, which it reads by Pages. It yields nothing
// for a kind that is served but never stored, such as TokenReview.
func Objects(ctx context.Context, client dynamic.ResourceInterface, pageSize int64) iter.Seq2[*unstructured.Unstructured, error] {
	return itemsOf(Pages(ctx, client.List, metav1.ListOptions{Limit: pageSize}))
}

// ObjectsWhere is Objects for a caller that wants few of them, and can tell which by
// their metadata. It lists metadata, which is far cheaper to decode, and reads
// whole objects only where one of the next ones is wanted.
func ObjectsWhere(ctx context.Context, client dynamic.ResourceInterface, metadataClient metadata.ResourceInterface, wanted func(metav1.Object) bool) iter.Seq2[*unstructured.Unstructured, error] {
	list := func(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
		partial, err := metadataClient.List(ctx, options)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(partial.Items, func(object metav1.PartialObjectMetadata) bool { return wanted(&object) }) {
			skipped := &unstructured.UnstructuredList{}
			skipped.SetContinue(partial.Continue)
			return skipped, nil
		}
		// Whole objects come in smaller pages. A continue token does not depend on the form of the list.
		options.Limit = min(options.Limit, PageSize)
		page, err := client.List(ctx, options)
		if err == nil {
			page.Items = slices.DeleteFunc(page.Items, func(object unstructured.Unstructured) bool { return !wanted(&object) })
		}
		return page, err
	}
	return itemsOf(Pages(ctx, list, metav1.ListOptions{Limit: LargePageSize}))
}

func itemsOf(list iter.Seq2[*unstructured.UnstructuredList, error]) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for page, err := range list {
			if err != nil {
				if !apierrors.IsMethodNotSupported(err) {
					yield(nil, err)
				}
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
		}
	}
}
