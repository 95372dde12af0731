package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster says which stored objects to evaluate.
type Cluster struct {
	Client *cluster.Client
	// Namespace, if set, leaves out other namespaces and cluster-wide objects.
	Namespace string
	// ClusterWide leaves out all namespaced objects instead.
	ClusterWide bool
}

// resources lists the objects of every kind that a rule names, or only those
// with one of the names. A name that none has is an error.
func (c *Cluster) resources(ctx context.Context, library *offline.Library, names []string) (found []*unstructured.Unstructured, _ error) {
	kinds, err := stored.Resources(ctx, c.Client, stored.AnyOperation, slices.Collect(rulesOf(library))...)
	if err != nil {
		return nil, fmt.Errorf("read the kinds that the cluster serves: %w", err)
	}
	for _, kind := range kinds {
		if kind.Namespaced && c.ClusterWide || !kind.Namespaced && !c.ClusterWide && c.Namespace != "" {
			continue
		}
		ref := engine.Ref{APIVersion: kind.Kind.GroupVersion().String(), Kind: kind.Kind.Kind, Namespace: c.Namespace}
		objects, err := c.Client.List(ctx, ref, nil)
		// Reviews and bindings are served, but never stored.
		if err != nil && !apierrors.IsMethodNotSupported(err) {
			return nil, fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		}
		for i := range objects {
			if object := &objects[i]; len(names) == 0 || slices.Contains(names, object.GetName()) {
				object.SetManagedFields(nil)
				found = append(found, object)
			}
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(found, func(o *unstructured.Unstructured) bool { return o.GetName() == name }) {
			return nil, fmt.Errorf("found no resource named %q among the kinds that the policies match", name)
		}
	}
	return found, nil
}
