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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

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

var errStopped = errors.New("stopped")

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
			pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return l.Cluster.Dynamic().Resource(resource.Resource).Namespace(rules[0].Program.Key.Namespace).List(ctx, options)
			})
			pages.PageBufferSize = 0
			err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
				object := item.(*unstructured.Unstructured)
				if !l.Filter.ExemptsObject(resource.Kind, object.GetNamespace(), object.GetName()) && !yield(object, nil) {
					return errStopped
				}
				return nil
			})
			switch {
			case err == nil, apierrors.IsMethodNotSupported(err): // reviews and bindings are served, but never stored
			case errors.Is(err, errStopped), !yield(nil, fmt.Errorf("listing %s: %w", resource.Resource.GroupResource(), err)):
				return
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
