// Package stored lists the stored objects for which rules would be sent a request.
package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster is where objects are stored.
type Cluster interface {
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
	Dynamic() dynamic.Interface
}

// Lister lists in pages.
type Lister struct {
	Cluster Cluster
	Filter  interface {
		ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
	}
}

// PageSize is half of kubectl's, since a page is held while its objects are worked on.
const PageSize = 250

// Objects yields the objects of each kind that one policy's rules subscribe to
// for an operation, in the first version that a rule accepts. After an error it
// goes on with the next kind.
func (l Lister) Objects(ctx context.Context, operation admissionv1.Operation, rules []*engine.Rule) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := Resources(ctx, l.Cluster, operation, rules...)
		if err != nil && !yield(nil, err) {
			return
		}
		for _, resource := range resources {
			for object, err := range Pages(ctx, l.Cluster.Dynamic().Resource(resource.Resource).Namespace(rules[0].Program.Key.Namespace), PageSize) {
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

// Resources returns the kinds that rules subscribe to for an operation, or with
// none for any, each in the first version that a rule accepts. With an error it
// still returns those that it found.
func Resources(ctx context.Context, c Cluster, operation admissionv1.Operation, rules ...*engine.Rule) (all []engine.APIResource, failed error) {
	seen := map[schema.GroupKind]bool{}
	for _, rule := range rules {
		for _, subscription := range rule.Subscriptions {
			if operation != "" && len(subscription.Operations) > 0 && !slices.Contains(subscription.Operations, operation) {
				continue
			}
			found, err := c.Resolve(ctx, subscription.KindSelector)
			if err != nil {
				failed = fmt.Errorf("finding the kind %s: %w", cmp.Or(subscription.Kind, subscription.Resource), err)
			}
			for _, r := range found {
				outside := registrationv1.NamespacedScope
				if r.Namespaced {
					outside = registrationv1.ClusterScope
				}
				if r.Subresource == "" && subscription.Scope != outside && (r.Namespaced || rule.Program.Key.Namespace == "") && !seen[r.Kind.GroupKind()] {
					seen[r.Kind.GroupKind()], all = true, append(all, r.APIResource)
				}
			}
		}
	}
	return all, failed
}

// Pages yields a resource's objects, and ends with the first error.
func Pages(ctx context.Context, objects dynamic.ResourceInterface, size int64) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		options := metav1.ListOptions{Limit: size}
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

// Validate judges a stored object as if it were being created, by nobody.
func Validate(ctx context.Context, e *engine.Engine, set *engine.Set, object *unstructured.Unstructured) ([]engine.Result, error) {
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object})
	if err != nil {
		return nil, err
	}
	response, err := e.Validate(ctx, set, request)
	return response.Results, err
}

// Scanned reports whether scans judge stored objects by a rule.
func Scanned(rule *engine.Rule) bool {
	return rule.Program.Background && !rule.NeedsRequester && (rule.Type == engine.Validate || rule.Traits.ScannedMutation)
}

// Unapplied tries the mutations of a set of one policy on a stored object, as if
// it were being created by nobody. One that would change it fails.
func Unapplied(ctx context.Context, e *engine.Engine, policy *engine.Set, object *unstructured.Unstructured) ([]engine.Result, error) {
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object})
	if err != nil {
		return nil, err
	}
	response, err := e.Mutate(ctx, policy, request)
	for i := range response.Results {
		if r := &response.Results[i]; r.Status == engine.Pass && !r.Unchanged {
			r.Status, r.Message = engine.Fail, "mutation is not applied"
		}
	}
	return response.Results, err
}
