package apply

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/policy/stored"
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
// with one of the names, and packs them. A name that none has is an error.
func (c *Cluster) resources(ctx context.Context, library *offline.Library, names []string, keep *packed) (found []*unstructured.Unstructured, _ error) {
	kinds, err := stored.Resources(ctx, c.Client, stored.AnyOperation, slices.Collect(rulesOf(library))...)
	if err != nil {
		return nil, fmt.Errorf("read the kinds that the cluster serves: %w", err)
	}
	for _, kind := range kinds {
		if kind.Namespaced && c.ClusterWide || !kind.Namespaced && !c.ClusterWide && c.Namespace != "" {
			continue
		}
		namespace := c.Namespace
		if !kind.Namespaced {
			namespace = ""
		}
		client := c.Client.Dynamic().Resource(kind.Resource).Namespace(namespace)
		for object, err := range cluster.Objects(ctx, client, cluster.LargePageSize) {
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
			}
			if len(names) == 0 || slices.Contains(names, object.GetName()) {
				object.SetManagedFields(nil)
				found = append(found, keep.packStored(object))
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
