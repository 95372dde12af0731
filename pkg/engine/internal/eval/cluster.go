package eval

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

// Cluster is all that policies can read. Its contract is at engine.Cluster, which
// spells the methods out because the documentation of an alias would show none.
type Cluster interface {
	ResourceFor(ctx context.Context, apiVersion, kind string) (APIResource, error)
	KindFor(ctx context.Context, resource schema.GroupVersionResource) (APIResource, error)
	Schema(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error)
	Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error)
	List(ctx context.Context, ref Ref, selector labels.Selector) ([]unstructured.Unstructured, error)
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error)
	Call(ctx context.Context, call Call) (Reply, error)
	ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error)
	Global(ctx context.Context, name, projection string) (Data, error)
	Image(ctx context.Context, reference string) (Data, error)
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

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
}

// Reply is the answer to a Call.
type Reply struct {
	StatusCode int
	Body       []byte
}
