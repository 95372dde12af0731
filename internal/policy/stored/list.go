// Package stored lists the objects in a cluster that rules match by kind, and
// evaluates rules on them.
package stored

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// AnyOperation stands for every operation, where Resources and Objects ask for one.
const AnyOperation admissionv1.Operation = ""

// Cluster is where objects are stored.
type Cluster interface {
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
	Dynamic() dynamic.Interface
}

// Filter says which objects are exempt from all policies.
type Filter interface {
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
}

// Lister lists objects, and holds one page of them at a time.
type Lister struct {
	Cluster Cluster
	// Filter leaves objects out, unless it is nil.
	Filter Filter
}

// Objects yields the objects of each kind that one policy's rules subscribe to
// for an operation. After an error it goes on with the next kind.
func (l Lister) Objects(ctx context.Context, operation admissionv1.Operation, rules []*engine.Rule) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := Resources(ctx, l.Cluster, operation, rules...)
		if err != nil && !yield(nil, err) {
			return
		}
		if len(resources) > 0 {
			l.ObjectsOf(ctx, resources, rules[0].Program.Key.Namespace)(yield)
		}
	}
}

// ObjectsOf yields the objects of some resources in a namespace, or in all
// namespaces if that is empty. After an error it goes on with the next resource.
func (l Lister) ObjectsOf(ctx context.Context, resources []engine.APIResource, namespace string) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for _, resource := range resources {
			client := l.Cluster.Dynamic().Resource(resource.Resource).Namespace(namespace)
			for object, err := range cluster.Objects(ctx, client, cluster.PageSize) {
				if err != nil {
					err = fmt.Errorf("listing %s: %w", resource.Resource.GroupResource(), err)
				} else if l.Filter != nil && l.Filter.ExemptsObject(resource.Kind, object.GetNamespace(), object.GetName()) {
					continue
				}
				if !yield(object, err) {
					return
				}
			}
		}
	}
}

// Resources returns the kinds that rules subscribe to for an operation, each in
// the first version that a rule accepts. With an error it still returns those
// that it found.
func Resources(ctx context.Context, c Cluster, operation admissionv1.Operation, rules ...*engine.Rule) (all []engine.APIResource, failed error) {
	seen := map[schema.GroupKind]bool{}
	for _, rule := range rules {
		for _, subscription := range rule.Subscriptions {
			if operation != AnyOperation && len(subscription.Operations) > 0 && !slices.Contains(subscription.Operations, operation) {
				continue
			}
			found, err := c.Resolve(ctx, subscription.KindSelector)
			if err != nil {
				failed = fmt.Errorf("finding the kind %s: %w", cmp.Or(subscription.Kind, subscription.Resource), err)
			}
			for _, resource := range found {
				kind := resource.Kind.GroupKind()
				if resource.Subresource == "" && inScope(resource, subscription, rule.Program) && !seen[kind] {
					seen[kind] = true
					all = append(all, resource.APIResource)
				}
			}
		}
	}
	return all, failed
}

// inScope reports whether a subscription's scope admits a resource. A namespaced
// policy never reaches a cluster-wide one.
func inScope(resource cluster.Resource, subscription engine.Subscription, policy *engine.Program) bool {
	if resource.Namespaced {
		return subscription.Scope != registrationv1.ClusterScope
	}
	return subscription.Scope != registrationv1.NamespacedScope && policy.Key.Namespace == ""
}
