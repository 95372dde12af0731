package engine

import (
	"cmp"
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// NoCluster is a [Cluster] that fails every read with [ErrRefused]. That is no
// NotFound, which a policy would take for an answer. Embed it in a cluster that
// answers only some reads.
type NoCluster struct {
	// Reason, if set, is what the errors say.
	Reason string
}

func (c NoCluster) refuse() error {
	return fmt.Errorf("%w: %s", ErrRefused, cmp.Or(c.Reason, "this needs a cluster"))
}

// ResourceFor refuses.
func (c NoCluster) ResourceFor(context.Context, string, string) (APIResource, error) {
	return APIResource{}, c.refuse()
}

// KindFor refuses.
func (c NoCluster) KindFor(context.Context, schema.GroupVersionResource) (APIResource, error) {
	return APIResource{}, c.refuse()
}

// Schema refuses.
func (c NoCluster) Schema(context.Context, schema.GroupVersionKind) (*Schema, error) {
	return nil, c.refuse()
}

// Get refuses.
func (c NoCluster) Get(context.Context, Ref) (*unstructured.Unstructured, error) {
	return nil, c.refuse()
}

// List refuses.
func (c NoCluster) List(context.Context, Ref, labels.Selector) ([]unstructured.Unstructured, error) {
	return nil, c.refuse()
}

// Namespace refuses.
func (c NoCluster) Namespace(context.Context, string) (*corev1.Namespace, error) {
	return nil, c.refuse()
}

// Roles refuses.
func (c NoCluster) Roles(context.Context, authenticationv1.UserInfo, string) (roles, clusterRoles []string, _ error) {
	return nil, nil, c.refuse()
}

// Call refuses.
func (c NoCluster) Call(context.Context, Call) (Reply, error) {
	return Reply{}, c.refuse()
}

// ConfigMap refuses.
func (c NoCluster) ConfigMap(context.Context, string, string) (*unstructured.Unstructured, error) {
	return nil, c.refuse()
}

// Global refuses.
func (c NoCluster) Global(context.Context, string, string) (Data, error) {
	return Data{}, c.refuse()
}

// Image refuses.
func (c NoCluster) Image(context.Context, string) (Data, error) {
	return Data{}, c.refuse()
}

// Allowed refuses.
func (c NoCluster) Allowed(context.Context, authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	return authorizationv1.SubjectAccessReviewStatus{}, c.refuse()
}
