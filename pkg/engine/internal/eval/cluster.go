package eval

import (
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Ref names an object, or with no Name all objects of a kind.
type Ref struct {
	APIVersion  string
	Kind        string
	Subresource string
	Namespace   string
	Name        string
	UID         types.UID
}

// GroupVersionKind splits the API version.
func (r Ref) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// String returns "Kind namespace/name", or "Kind name".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// APIResource is how a cluster serves a kind.
type APIResource struct {
	Kind       schema.GroupVersionKind
	Resource   schema.GroupVersionResource
	Namespaced bool
}

// Cluster is all that policies can read. The engine calls it only when a rule
// needs to, from many goroutines, and never changes what it returns. Errors
// keep their Kubernetes status, so that a missing object can be told apart.
type Cluster interface {
	// ResourceFor resolves a kind. An empty API version stands for the
	// preferred one of any group.
	ResourceFor(ctx context.Context, apiVersion, kind string) (APIResource, error)
	// KindFor resolves a resource.
	KindFor(ctx context.Context, resource schema.GroupVersionResource) (APIResource, error)
	// Get reads an object, or its subresource, live.
	Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error)
	// List reads the objects of ref's kind in ref's namespace, or in all, live.
	List(ctx context.Context, ref Ref, selector labels.Selector) ([]unstructured.Unstructured, error)
	// Namespace may answer from a cache, but a miss there is not a NotFound.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	// Roles returns, sorted, the Roles (namespace:name) bound to a user anywhere,
	// and the ClusterRoles bound cluster-wide or in one namespace.
	Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error)
}

// confined is the only Cluster that a namespaced policy reads through.
type confined struct {
	Cluster
	namespace string
}

// Confine returns an error unless ref lies within a policy's namespace. The
// namespace of a cluster-wide policy is empty, and confines nothing.
func Confine(ctx context.Context, cluster Cluster, namespace string, ref Ref) error {
	if namespace == "" {
		return nil
	}
	if ref.Namespace != namespace {
		return fmt.Errorf("a policy in namespace %s cannot reach %s in namespace %q", namespace, ref.Kind, ref.Namespace)
	}
	for _, segment := range []string{ref.Name, ref.Subresource} {
		if segment == "." || segment == ".." || strings.ContainsAny(segment, "/%") {
			return fmt.Errorf("%q is not a valid name", segment)
		}
	}
	resource, err := cluster.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err == nil && !resource.Namespaced {
		return fmt.Errorf("a policy in namespace %s cannot reach the cluster-wide kind %s", namespace, ref.Kind)
	}
	return err
}

func (c confined) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	if err := Confine(ctx, c.Cluster, c.namespace, ref); err != nil {
		return nil, err
	}
	return c.Cluster.Get(ctx, ref)
}

func (c confined) List(ctx context.Context, ref Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	if err := Confine(ctx, c.Cluster, c.namespace, ref); err != nil {
		return nil, err
	}
	return c.Cluster.List(ctx, ref, selector)
}
