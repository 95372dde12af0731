package cluster

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// Globals holds the data of GlobalContextEntries.
type Globals interface {
	Global(ctx context.Context, name, projection string) (engine.Data, error)
}

// SetGlobals says who answers Global. Call it before the client is shared.
func (c *Client) SetGlobals(globals Globals) { c.globals = globals }

// Global returns the data of a GlobalContextEntry, or of one of its projections.
func (c *Client) Global(ctx context.Context, name, projection string) (engine.Data, error) {
	if c.globals == nil {
		return engine.Data{}, errors.New("only the webhook holds the data of GlobalContextEntries")
	}
	return c.globals.Global(ctx, name, projection)
}

// Image fails, since a cluster holds no such data. The engine then asks the registry.
func (c *Client) Image(context.Context, string) (engine.Data, error) {
	return engine.Data{}, fmt.Errorf("%w: access to image registries is off", engine.ErrRefused)
}

// ConfigMap reads a ConfigMap live, so that an edit counts from the next request.
func (c *Client) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
}

var _ engine.Resolver = (*Client)(nil)

// ResourcesFor returns every resource that a selector names, in each of its versions.
func (c *Client) ResourcesFor(ctx context.Context, selector engine.KindSelector) ([]engine.APIResource, error) {
	served, err := c.Resolve(ctx, selector)
	resources := make([]engine.APIResource, len(served))
	for i := range served {
		resources[i] = served[i].APIResource
	}
	return resources, err
}

// Allowed asks the cluster's authorizers.
func (c *Client) Allowed(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	review, err := c.typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return authorizationv1.SubjectAccessReviewStatus{}, err
	}
	return review.Status, nil
}

// Call makes an HTTP request: to the API server as Sluice, or to an allowed
// service with no credentials but the call's own. A POST to the API server is
// always a dry run.
func (c *Client) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	return c.caller.call(ctx, call)
}
