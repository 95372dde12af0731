package offline

import (
	"context"
	"slices"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// Cluster answers policies from memory, and never uses the network. Fill it
// first; after that it is safe for concurrent use.
type Cluster struct {
	kinds     []engine.APIResource
	objects   Objects
	responses map[string][]Response
	globals   map[string]global
	images    []map[string]any
	// openAPISchemas holds the openAPIV3Schema of each kind that a CRD defines.
	openAPISchemas map[schema.GroupVersionKind]any
	// schemas caches the results of Schema.
	schemas sync.Map
}

var _ engine.Cluster = (*Cluster)(nil)

// NewCluster returns a cluster that knows the built-in kinds and holds nothing.
func NewCluster() *Cluster {
	return &Cluster{kinds: slices.Clone(builtInKinds()), responses: map[string][]Response{}, globals: map[string]global{}, openAPISchemas: map[schema.GroupVersionKind]any{}}
}

// Add prepares objects and stores them. Of two with one identity, the first is read.
func (c *Cluster) Add(objects ...*unstructured.Unstructured) {
	c.Define(objects...)
	for _, object := range objects {
		c.Prepare(object)
		c.objects.add(identityOf(object), always(object))
	}
}

// AddLazily stores an object that is loaded only if a policy reads it. The outline is
// prepared, and identifies it. The loads of two objects may run at the same time.
func (c *Cluster) AddLazily(outline *unstructured.Unstructured, load func() (*unstructured.Unstructured, error)) {
	c.objects.add(identityOf(outline), sync.OnceValues(load))
}

// Get reads an object, whatever version it was written in.
func (c *Cluster) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	return c.objects.get(ctx, c, ref)
}

// List reads the objects of ref's kind in ref's namespace, or in all.
func (c *Cluster) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	return c.objects.list(ctx, c, ref, selector)
}

// Namespace returns the metadata of a stored namespace.
func (c *Cluster) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	object, err := c.Get(ctx, engine.Ref{APIVersion: "v1", Kind: "Namespace", Name: name})
	if err != nil {
		return nil, err
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: object.GetLabels(), Annotations: object.GetAnnotations()}}, nil
}

// Roles returns none: a made-up request carries its own.
func (c *Cluster) Roles(context.Context, authenticationv1.UserInfo, string) (roles, clusterRoles []string, _ error) {
	return nil, nil, nil
}
