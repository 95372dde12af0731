package apply

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/offline"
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
	catalog, err := c.Client.Catalog(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the kinds that the cluster serves: %w", err)
	}
	for _, kind := range kindsOf(catalog, library) {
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

// kindsOf returns the kinds that rules name, each in the first version that a rule accepts.
func kindsOf(catalog *cluster.Catalog, library *offline.Library) (kinds []cluster.Resource) {
	seen := map[schema.GroupKind]bool{}
	for rule := range rulesOf(library) {
		for _, subscription := range rule.Subscriptions {
			for _, r := range catalog.Resolve(subscription.KindSelector) {
				if r.Subresource == "" && !seen[r.Kind.GroupKind()] {
					seen[r.Kind.GroupKind()] = true
					kinds = append(kinds, r)
				}
			}
		}
	}
	return kinds
}

// ReadOnly keeps a policy's apiCall from writing with the user's rights.
type ReadOnly struct{ engine.Cluster }

// reviewPath matches the APIs that answer a POST without storing anything.
var reviewPath = regexp.MustCompile(`^/apis/(authorization|authentication)\.k8s\.io/v1/(namespaces/[a-z0-9-]+/)?[a-z]+reviews$`)

// Call refuses every call that could store something, or that leaves the API server.
func (r ReadOnly) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	switch {
	case call.URL != "":
		return engine.Reply{}, fmt.Errorf("%w: the command line calls no services; mock the entry's value", engine.ErrRefused)
	case call.Method != "" && call.Method != http.MethodGet && !reviewPath.MatchString(call.Path):
		return engine.Reply{}, fmt.Errorf("%w: %s %s could write to the cluster; mock the entry's value", engine.ErrRefused, call.Method, call.Path)
	}
	return r.Cluster.Call(ctx, call)
}
