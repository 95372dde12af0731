package cleanup

import (
	"context"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// Selector finds the objects that a policy deletes. It only reads.
type Selector struct {
	Engine *engine.Engine
	Client dynamic.Interface
	// Exceptions reads the stored exceptions, which Client may have no right to.
	Exceptions dynamic.Interface
	Filter     Filter
	// Policies returns a set that holds the policy, with its exceptions. It is called for each object.
	Policies func() *engine.Set
}

// Candidate is an object that a policy deletes or, with Err, a failure to tell.
type Candidate struct {
	// Listing is zero if the failure came before any list.
	Listing engine.Listing
	// Object is nil if the failure came before any object was read.
	Object *unstructured.Unstructured
	Err    error
}

// Ref names the object, as far as it is known.
func (c Candidate) Ref() engine.Ref {
	ref := engine.Ref{APIVersion: c.Listing.Kind.GroupVersion().String(), Kind: c.Listing.Kind.Kind}
	if c.Object != nil {
		ref.Namespace, ref.Name, ref.UID = c.Object.GetNamespace(), c.Object.GetName(), c.Object.GetUID()
	}
	return ref
}

// Candidates yields what a run of a policy would delete now, and goes on after a failed list
// or object until ctx ends. It holds one page of objects at a time.
func (s Selector) Candidates(ctx context.Context, policy *engine.Program) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		if err := s.checkExceptions(ctx, policy.Key); err != nil {
			yield(Candidate{Err: err})
			return
		}
		listings, err := s.Engine.Listings(ctx, policy)
		if err != nil && !yield(Candidate{Err: err}) {
			return
		}
		for _, listing := range listings {
			if s.Filter.ExemptsKind(listing.Kind) {
				continue
			}
			for _, namespace := range orAll(listing.Namespaces) {
				for _, name := range orAll(listing.Names) {
					for candidate := range s.within(ctx, policy, listing, namespace, name) {
						if !yield(candidate) {
							return
						}
					}
				}
			}
		}
	}
}

// orAll returns names, or the one empty name that stands for all.
func orAll(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return names
}

// within yields the candidates of one list. An empty namespace or name stands for all.
func (s Selector) within(ctx context.Context, policy *engine.Program, listing engine.Listing, namespace, name string) iter.Seq[Candidate] {
	options := metav1.ListOptions{Limit: cluster.PageSize, LabelSelector: listing.LabelSelector}
	if name != "" {
		// A right that is limited by resourceNames allows only a list with this selector.
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
	list := func(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return s.Client.Resource(listing.Resource).Namespace(namespace).List(ctx, options)
	}
	return func(yield func(Candidate) bool) {
		for page, err := range cluster.Pages(ctx, list, options) {
			if err != nil {
				// A wildcard stands for the resources that cleanup can list.
				unlistable := apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
				if !listing.Wildcard || !unlistable {
					yield(Candidate{Listing: listing, Err: fmt.Errorf("list %s: %w", listing.Resource.GroupResource(), err)})
				}
				return
			}
			for i := range page.Items {
				object := &page.Items[i]
				deletes, err := s.judge(ctx, policy, listing, object)
				if (deletes || err != nil) && !yield(Candidate{listing, object, err}) {
					return
				}
			}
		}
	}
}

func (s Selector) judge(ctx context.Context, policy *engine.Program, listing engine.Listing, object *unstructured.Unstructured) (deletes bool, err error) {
	if object.GetDeletionTimestamp() != nil || s.Filter.ExemptsObject(listing.Kind, object.GetNamespace(), object.GetName()) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.Engine.Deletes(ctx, s.Policies(), policy, listing.Resource, object)
}
