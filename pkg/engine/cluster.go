package engine

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Cluster is all that policies can read. The engine calls it only when a rule
// needs to, from many goroutines, and never changes what it returns. Errors
// keep their Kubernetes status, so that a missing object can be told apart.
//
// A later release may add methods. Embed [NoCluster] to go on compiling.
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
	Image(ctx context.Context, reference string) (Data, error)
	// Allowed asks the cluster's authorizers.
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

// ErrRefused marks a read that a policy is not permitted to make. Unlike one
// that failed, it is not worth another try, and no default stands in for it.
var ErrRefused = eval.ErrRefused

// Ref names an object by APIVersion, Kind, Subresource, Namespace, Name and UID.
// With no Name it stands for all objects of the kind. Its methods are
// GroupVersionKind and String.
type Ref = eval.Ref

// APIResource is how a cluster serves a kind: its Kind and Resource, both with
// group and version, and whether it is Namespaced.
type APIResource = eval.APIResource

// Schema is a kind as server-side apply sees it: the ParseableType of
// sigs.k8s.io/structured-merge-diff/v6/typed.
type Schema = eval.Schema

// Call is an HTTP request with a Method, which is GET if it is empty, and a Body.
// It has either a Path on the API server, or the URL of another service. Headers
// and CABundle, the only PEM certificates to trust, go with a URL.
type Call = eval.Call

// Reply is the StatusCode and Body that answer a [Call].
type Reply = eval.Reply
