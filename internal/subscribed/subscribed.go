// Package subscribed lists the stored objects for which rules would be sent a request.
package subscribed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// Lister lists in pages.
type Lister struct {
	Cluster interface {
		Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
		Dynamic() dynamic.Interface
	}
	Filter interface {
		ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
	}
}

// pageSize is half of kubectl's, since a page is held while its objects are worked on.
const pageSize = 250

// Objects yields the objects of each kind that one policy's rules subscribe to
// for an operation, in the first version that a rule accepts. After an error it
// goes on with the next kind.
func (l Lister) Objects(ctx context.Context, operation admissionv1.Operation, rules []*engine.Rule) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := l.resources(ctx, operation, rules)
		if err != nil && !yield(nil, err) {
			return
		}
		for _, resource := range resources {
			for object, err := range Pages(ctx, l.Cluster.Dynamic().Resource(resource.Resource).Namespace(rules[0].Program.Key.Namespace)) {
				if err != nil {
					err = fmt.Errorf("listing %s: %w", resource.Resource.GroupResource(), err)
				} else if l.Filter.ExemptsObject(resource.Kind, object.GetNamespace(), object.GetName()) {
					continue
				}
				if !yield(object, err) {
					return
				}
			}
		}
	}
}

func (l Lister) resources(ctx context.Context, operation admissionv1.Operation, rules []*engine.Rule) (all []cluster.Resource, failed error) {
	seen := map[schema.GroupKind]bool{}
	for _, rule := range rules {
		for _, subscription := range rule.Subscriptions {
			if len(subscription.Operations) > 0 && !slices.Contains(subscription.Operations, operation) {
				continue
			}
			found, err := l.Cluster.Resolve(ctx, subscription.KindSelector)
			if err != nil {
				failed = fmt.Errorf("finding the kind %s: %w", subscription.Kind, err)
			}
			for _, r := range found {
				if r.Subresource == "" && (r.Namespaced || rule.Program.Key.Namespace == "") && !seen[r.Kind.GroupKind()] {
					seen[r.Kind.GroupKind()], all = true, append(all, r)
				}
			}
		}
	}
	return all, failed
}

// Pages yields a resource's objects, and ends with the first error.
func Pages(ctx context.Context, objects dynamic.ResourceInterface) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		options := metav1.ListOptions{Limit: pageSize}
		for {
			page, err := objects.List(ctx, options)
			var status apierrors.APIStatus
			switch {
			case apierrors.IsResourceExpired(err) && errors.As(err, &status) && status.Status().Continue != "":
				// The work outlasted etcd's history. This goes on from the same key, in newer state.
				options.Continue = status.Status().Continue
				continue
			case apierrors.IsMethodNotSupported(err): // a kind that is never stored
				return
			case err != nil:
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				return
			}
		}
	}
}
