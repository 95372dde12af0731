package eval

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var errReached = errors.New("the cluster was reached")

// tripwire fails every read. Its global entries are named for their namespace.
type tripwire struct{}

func (tripwire) ResourceFor(_ context.Context, _, kind string) (APIResource, error) {
	return APIResource{Namespaced: kind != "Node"}, nil
}

func (tripwire) KindFor(_ context.Context, r schema.GroupVersionResource) (APIResource, error) {
	return APIResource{Namespaced: r.Resource != "nodes"}, nil
}

func (tripwire) Schema(context.Context, schema.GroupVersionKind) (*Schema, error) {
	return nil, errReached
}

func (tripwire) Get(context.Context, Ref) (*unstructured.Unstructured, error) { return nil, errReached }

func (tripwire) List(context.Context, Ref, labels.Selector) ([]unstructured.Unstructured, error) {
	return nil, errReached
}

func (tripwire) Namespace(context.Context, string) (*corev1.Namespace, error) { return nil, errReached }

func (tripwire) Roles(context.Context, authenticationv1.UserInfo, string) (_, _ []string, _ error) {
	return nil, nil, errReached
}

func (tripwire) Call(context.Context, Call) (Reply, error) { return Reply{}, errReached }

func (tripwire) ConfigMap(context.Context, string, string) (*unstructured.Unstructured, error) {
	return nil, errReached
}

func (tripwire) Global(_ context.Context, name, _ string) (Data, error) {
	return Data{}.Within(name), nil
}

func (tripwire) Image(context.Context, string) (Data, error) { return Data{}, errReached }

func (tripwire) Allowed(context.Context, authorizationv1.SubjectAccessReviewSpec) (_ authorizationv1.SubjectAccessReviewStatus, _ error) {
	return authorizationv1.SubjectAccessReviewStatus{}, errReached
}

func errorOf[T any](_ T, err error) error { return err }

func TestConfinedMethods(t *testing.T) {
	c, ctx := confined{tripwire{}, "shop"}, t.Context()
	roles := func(namespace string) error {
		_, _, err := c.Roles(ctx, authenticationv1.UserInfo{}, namespace)
		return err
	}
	rights := func(about *authorizationv1.ResourceAttributes) error {
		return errorOf(c.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: about}))
	}
	for name, test := range map[string]struct{ got, want error }{
		"an own object":           {errorOf(c.Get(ctx, Ref{Kind: "Pod", Namespace: "shop", Name: "a"})), errReached},
		"another's object":        {errorOf(c.Get(ctx, Ref{Kind: "Pod", Namespace: "bank", Name: "a"})), ErrRefused},
		"a cluster-wide object":   {errorOf(c.Get(ctx, Ref{Kind: "Node", Namespace: "shop", Name: "a"})), ErrRefused},
		"a proxy":                 {errorOf(c.Get(ctx, Ref{Kind: "Pod", Namespace: "shop", Name: "a", Subresource: "proxy"})), ErrRefused},
		"an own list":             {errorOf(c.List(ctx, Ref{Kind: "Pod", Namespace: "shop"}, nil)), errReached},
		"a list of everywhere":    {errorOf(c.List(ctx, Ref{Kind: "Pod"}, nil)), ErrRefused},
		"its Namespace":           {errorOf(c.Namespace(ctx, "shop")), errReached},
		"another Namespace":       {errorOf(c.Namespace(ctx, "bank")), ErrRefused},
		"own roles":               {roles("shop"), errReached},
		"another's roles":         {roles("bank"), ErrRefused},
		"an own ConfigMap":        {errorOf(c.ConfigMap(ctx, "shop", "a")), errReached},
		"another's ConfigMap":     {errorOf(c.ConfigMap(ctx, "bank", "a")), ErrRefused},
		"a name that is a path":   {errorOf(c.ConfigMap(ctx, "shop", "../../bank/configmaps/a")), ErrRefused},
		"an entry of its own":     {errorOf(c.Global(ctx, "shop", "")), nil},
		"another's entry":         {errorOf(c.Global(ctx, "bank", "")), ErrRefused},
		"a cluster-wide entry":    {errorOf(c.Global(ctx, "", "")), ErrRefused},
		"rights here":             {rights(&authorizationv1.ResourceAttributes{Namespace: "shop"}), errReached},
		"rights everywhere":       {rights(&authorizationv1.ResourceAttributes{}), ErrRefused},
		"rights to no resource":   {rights(nil), ErrRefused},
		"a service":               {errorOf(c.Call(ctx, Call{URL: "https://example.com", Path: "/api/v1/namespaces/shop"})), ErrRefused},
		"a POST that creates":     {errorOf(c.Call(ctx, Call{Method: "POST", Path: "/api/v1/namespaces/shop/configmaps"})), ErrRefused},
		"a POST that only checks": {errorOf(c.Call(ctx, Call{Method: "POST", Path: "/apis/authorization.k8s.io/v1/namespaces/shop/localsubjectaccessreviews"})), errReached},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
}

var confinedPaths = map[string]error{
	"/api/v1/namespaces/shop":                                  errReached,
	"/api/v1/namespaces/shop/pods/?labelSelector=a%3Db":        errReached,
	"/apis/apps/v1/namespaces/shop/deployments/a/scale":        errReached,
	"/api/v1/namespaces/bank/../shop/pods":                     errReached,
	"":                                                         ErrRefused,
	"/api/v1/pods":                                             ErrRefused,
	"/api/v1/namespaces/shop-2/pods":                           ErrRefused,
	"/api/v1/namespaces/shop/../bank/pods":                     ErrRefused,
	"/api/v1/namespaces/shop/%2e%2e/bank/pods":                 ErrRefused,
	"/api/v1/namespaces/shop/%252e%252e/bank":                  ErrRefused,
	"/api/v1/namespaces/shop/..%2fbank%2fpods":                 ErrRefused,
	"/api/v1/namespaces/shop/..;/bank":                         ErrRefused,
	"/api/v1/pods?a=/namespaces/shop/":                         ErrRefused,
	"/api/v1/pods#/namespaces/shop/":                           ErrRefused,
	"/api/v1/nodes/a/proxy/namespaces/shop/pods":               ErrRefused,
	"/api/v1/namespaces/bank/services/a/proxy/namespaces/shop": ErrRefused,
	"/api/v1/namespaces/shop/services/a/proxy":                 ErrRefused,
	"/api/v1/namespaces/shop/pods/a/exec?command=ls":           ErrRefused,
	"/api/v1/namespaces/shop/nodes":                            ErrRefused,
	"//example.com/api/v1/namespaces/shop/pods":                ErrRefused,
}

func TestConfinedPaths(t *testing.T) {
	for path, want := range confinedPaths {
		if _, err := (confined{tripwire{}, "shop"}).Call(t.Context(), Call{Path: path}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func FuzzWithinNamespace(f *testing.F) {
	for path := range confinedPaths {
		f.Add(path)
	}
	inside := regexp.MustCompile(`^/(api|apis/[^/]+)/[^/]+/namespaces/shop(/[^/]+){0,3}$`)
	escapes := regexp.MustCompile(`/\.\.?(/|$)|%`)
	f.Fuzz(func(t *testing.T, written string) {
		clean, _, ok := withinNamespace(written, "shop")
		if !ok {
			return
		}
		received, err := url.ParseRequestURI(clean)
		if err != nil || received.Host != "" || !inside.MatchString(received.Path) || escapes.MatchString(received.Path) {
			t.Fatalf("%q is sent as %q (%v)", written, clean, err)
		}
		if again, _, _ := withinNamespace(clean, "shop"); again != clean {
			t.Fatalf("%q is cleaned to %q, and then to %q", written, clean, again)
		}
	})
}
