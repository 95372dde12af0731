// Package model holds the plain types of the engine's API. Package engine has an
// alias for each, so a program need not import this package: it exists so that the
// engine's internal packages can share the types, and their fields are documented.
package model

import (
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Cluster is all that policies can read. The engine calls it only when a rule
// needs to, from many goroutines, and never changes what it returns. Errors
// keep their Kubernetes status, so that a missing object can be told apart.
//
// A later release may add methods. Embed engine.NoCluster to go on compiling.
type Cluster interface {
	// ResourceFor resolves a kind. An empty API version stands for the
	// preferred one of any group.
	ResourceFor(ctx context.Context, apiVersion, kind string) (APIResource, error)
	// KindFor resolves a resource.
	KindFor(ctx context.Context, resource schema.GroupVersionResource) (APIResource, error)
	// Schema returns how the fields of a kind merge. It is shared, and read-only.
	Schema(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error)
	// Get reads an object, or its subresource, live.
	Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error)
	// List reads the objects of ref's kind in ref's namespace, or in all, live.
	List(ctx context.Context, ref Ref, selector labels.Selector) ([]unstructured.Unstructured, error)
	// Namespace may answer from a cache, but a miss there is not a NotFound.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	// Roles returns, sorted, the Roles (namespace:name) bound to a user anywhere,
	// and the ClusterRoles bound cluster-wide or in one namespace.
	Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error)
	// Call makes an HTTP request. A status other than 2xx is a Reply, not an
	// error. A call that is not permitted fails with ErrRefused. Calls are also
	// made in scans and for requests that are then denied, so send a POST to the
	// API server as a dry run.
	Call(ctx context.Context, call Call) (Reply, error)
	// ConfigMap reads a ConfigMap live.
	ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error)
	// Global returns the data of a GlobalContextEntry, or of one of its
	// projections. An entry that does not exist is a NotFound.
	Global(ctx context.Context, name, projection string) (Data, error)
	// Image returns what a registry says of an image: its manifest, config and so on.
	// If it fails, the engine asks its [Images].
	Image(ctx context.Context, reference string) (Data, error)
	// Allowed asks the cluster's authorizers.
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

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

// Schema is a kind as server-side apply sees it.
type Schema = typed.ParseableType

// ErrRefused marks a read that a policy is not permitted to make. Unlike one
// that failed, it is not worth another try, and no default stands in for it.
var ErrRefused = errors.New("refused")

// Call is an HTTP request. It has either a Path or a URL.
type Call struct {
	// Method is GET if it is empty.
	Method string
	// Path is on the API server, and may have a query.
	Path string
	// URL is that of any other service. Headers and CABundle, which holds the
	// only PEM certificates to trust, go with it.
	URL      string
	Headers  map[string]string
	CABundle string
	Body     []byte
	// Reserve, if set, waits for the memory of a part of the reply. A Cluster may ignore
	// it. One that calls it, as [Reserving] does, must return its error, and must not
	// call it or change Reply.Body once it has returned.
	Reserve func(bytes int) error
}

// Reply is the answer to a Call.
type Reply struct {
	StatusCode int
	Body       []byte
}
