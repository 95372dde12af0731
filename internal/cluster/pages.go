package cluster

import (
	"context"
	"errors"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

const (
	// PageSize suits a caller that holds a page while it works on its objects. It is
	// half of LargePageSize.
	PageSize = 250
	// LargePageSize is the size of kubectl's pages.
	LargePageSize = 500
)

// Pages yields the pages of a list, and ends with the first error. The list
// function is usually a client's List method, and options.Limit is the page size.
//
// If the caller is so slow that the continue token expires, the list resumes at
// the same key in the cluster's newer state. client-go's pager would fail there,
// or read everything again at once.
func Pages[List metav1.ListInterface](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions) iter.Seq2[List, error] {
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
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for page, err := range Pages(ctx, client.List, metav1.ListOptions{Limit: pageSize}) {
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
