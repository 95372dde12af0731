package eval

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine/internal/marked"
)

// confined is the only Cluster that a namespaced policy reads through. It does
// not embed the cluster, so that a new method cannot pass unchecked.
type confined struct {
	cluster   Cluster
	namespace string
}

// refusal is an ErrRefused with its own message.
type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrRefused }

func (c confined) cannot(format string, args ...any) error {
	return refusal("a policy in namespace " + c.namespace + " cannot " + fmt.Sprintf(format, args...))
}

// Confine returns an error unless ref lies within a policy's namespace. The
// namespace of a cluster-wide policy is empty, and confines nothing.
func Confine(ctx context.Context, cluster Cluster, namespace string, ref Ref) error {
	if namespace == "" {
		return nil
	}
	c := confined{cluster, namespace}
	if err := c.checkNames(ref); err != nil {
		return err
	}
	resource, err := cluster.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err == nil && !resource.Namespaced {
		return c.cannot("reach the cluster-wide kind %s", ref.Kind)
	}
	return err
}

func (c confined) checkNames(ref Ref) error {
	if ref.Namespace != c.namespace {
		return c.cannot("reach %s in namespace %q", ref.Kind, ref.Namespace)
	}
	for _, segment := range []string{ref.Name, ref.Subresource} {
		if segment == "." || segment == ".." || strings.ContainsAny(segment, "/%") {
			return refusal(fmt.Sprintf("%q is not a valid name", segment))
		}
	}
	if !plainSubresource(ref.Subresource) {
		return c.cannot("reach the subresource %s", ref.Subresource)
	}
	return nil
}

// plainSubresource reports whether a subresource is only a view of its object.
// Others, such as proxy and exec, open connections with Sluice's identity.
func plainSubresource(name string) bool {
	return slices.Contains([]string{"", "status", "scale", "resize", "ephemeralcontainers"}, name)
}

func (c confined) ResourceFor(ctx context.Context, apiVersion, kind string) (APIResource, error) {
	return c.cluster.ResourceFor(ctx, apiVersion, kind)
}

func (c confined) KindFor(ctx context.Context, resource schema.GroupVersionResource) (APIResource, error) {
	return c.cluster.KindFor(ctx, resource)
}

func (c confined) Schema(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error) {
	return c.cluster.Schema(ctx, kind)
}

func (c confined) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	if err := Confine(ctx, c.cluster, c.namespace, ref); err != nil {
		return nil, err
	}
	return c.cluster.Get(ctx, ref)
}

func (c confined) List(ctx context.Context, ref Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	if err := Confine(ctx, c.cluster, c.namespace, ref); err != nil {
		return nil, err
	}
	return c.cluster.List(ctx, ref, selector)
}

func (c confined) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	if name != c.namespace {
		return nil, c.cannot("reach namespace %q", name)
	}
	return c.cluster.Namespace(ctx, name)
}

func (c confined) Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error) {
	if namespace != c.namespace {
		return nil, nil, c.cannot("reach the roles in namespace %q", namespace)
	}
	all, clusterRoles, err := c.cluster.Roles(ctx, user, namespace)
	for _, role := range all {
		if strings.HasPrefix(role, namespace+":") {
			roles = append(roles, role)
		}
	}
	return roles, clusterRoles, err
}

func (c confined) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	if err := c.checkNames(Ref{Kind: "ConfigMap", Namespace: namespace, Name: name}); err != nil {
		return nil, err
	}
	return c.cluster.ConfigMap(ctx, namespace, name)
}

func (c confined) Global(ctx context.Context, name, projection string) (Data, error) {
	data, err := c.cluster.Global(ctx, name, projection)
	// Why an entry failed is not the tenant's to read either, so a cluster's
	// error must not say it.
	if err == nil && marked.Value(data).Namespace() != c.namespace {
		return Data{}, c.cannot("read the GlobalContextEntry %s, which is not limited to that namespace", name)
	}
	return data, err
}

// Image confines nothing, since an image belongs to no namespace.
func (c confined) Image(ctx context.Context, reference string) (Data, error) {
	return c.cluster.Image(ctx, reference)
}

func (c confined) Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	if about := review.ResourceAttributes; about == nil || about.Namespace != c.namespace || review.NonResourceAttributes != nil {
		return authorizationv1.SubjectAccessReviewStatus{}, c.cannot("ask about rights outside that namespace")
	}
	return c.cluster.Allowed(ctx, review)
}

var localReviews = schema.GroupResource{Group: authorizationv1.GroupName, Resource: "localsubjectaccessreviews"}

func (c confined) Call(ctx context.Context, call Call) (Reply, error) {
	if call.URL != "" {
		return Reply{}, c.cannot("call a service")
	}
	clean, resource, ok := withinNamespace(call.Path, c.namespace)
	if !ok {
		shown, _, _ := strings.Cut(call.Path, "?")
		return Reply{}, c.cannot("reach the path %.200q", shown)
	}
	// Any other POST would create an object with Sluice's rights.
	if call.Method != "" && call.Method != http.MethodGet && (call.Method != http.MethodPost || resource.GroupResource() != localReviews) {
		return Reply{}, c.cannot("send %s to anything but %s", call.Method, localReviews.Resource)
	}
	if !resource.Empty() {
		served, err := c.cluster.KindFor(ctx, resource)
		if err != nil {
			return Reply{}, err
		}
		if !served.Namespaced {
			return Reply{}, c.cannot("reach the cluster-wide kind %s", served.Kind.Kind)
		}
	}
	return c.cluster.Call(ctx, Call{Method: call.Method, Path: clean, Body: call.Body, Reserve: call.Reserve})
}

// withinNamespace reports whether a path on the API server names a namespace or
// something in it. It returns the path that was checked, which is the one to
// send, and the resource, which is empty for the Namespace itself.
func withinNamespace(written, namespace string) (clean string, resource schema.GroupVersionResource, ok bool) {
	u, err := url.Parse(written)
	if err != nil || u.Scheme != "" || u.Host != "" || u.User != nil {
		return "", resource, false
	}
	// Parse has undone one level of escapes. What a proxy could read as a second
	// level, or as a separator, is in no object's name.
	if strings.ContainsAny(u.Path, `%\;?#`) || strings.ContainsFunc(u.Path, unicode.IsControl) {
		return "", resource, false
	}
	cleaned := url.URL{Path: path.Clean("/" + u.Path), RawQuery: u.RawQuery}
	target, ok := apipath.Parse(cleaned.String())
	switch {
	case ok && target.Resource.GroupResource() == corev1.Resource("namespaces") && target.Name == namespace:
		return cleaned.String(), resource, target.Namespace == ""
	case ok && target.Namespace == namespace && plainSubresource(target.Subresource):
		return cleaned.String(), target.Resource, true
	default:
		return "", resource, false
	}
}
