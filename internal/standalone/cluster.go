package standalone

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// errNoCluster is no NotFound, which a policy would take for an answer.
var errNoCluster = fmt.Errorf("%w: this needs a cluster, and --policy-dir uses none", engine.ErrRefused)

// Cluster knows the built-in kinds and those that the files define. Every other lookup fails.
func (d *Directory) Cluster() engine.Cluster { return noCluster{d} }

type noCluster struct{ directory *Directory }

func (c noCluster) ResourceFor(ctx context.Context, apiVersion, kind string) (engine.APIResource, error) {
	return c.directory.current.Load().kinds.ResourceFor(ctx, apiVersion, kind)
}

func (c noCluster) KindFor(ctx context.Context, resource schema.GroupVersionResource) (engine.APIResource, error) {
	found, err := c.directory.current.Load().kinds.KindFor(ctx, resource)
	if err != nil {
		return found, fmt.Errorf("%w: %s is not built in, and --policy-dir has no CRD for it", engine.ErrRefused, resource.GroupResource())
	}
	return found, nil
}

func (c noCluster) Schema(ctx context.Context, kind schema.GroupVersionKind) (*engine.Schema, error) {
	return c.directory.current.Load().kinds.Schema(ctx, kind)
}

func (noCluster) Get(context.Context, engine.Ref) (*unstructured.Unstructured, error) {
	return nil, errNoCluster
}

func (noCluster) List(context.Context, engine.Ref, labels.Selector) ([]unstructured.Unstructured, error) {
	return nil, errNoCluster
}

func (noCluster) Namespace(context.Context, string) (*corev1.Namespace, error) {
	return nil, errNoCluster
}

func (noCluster) Roles(context.Context, authenticationv1.UserInfo, string) (roles, clusterRoles []string, _ error) {
	return nil, nil, errNoCluster
}

func (noCluster) Call(context.Context, engine.Call) (engine.Reply, error) {
	return engine.Reply{}, errNoCluster
}

func (noCluster) ConfigMap(context.Context, string, string) (*unstructured.Unstructured, error) {
	return nil, errNoCluster
}

func (noCluster) Global(context.Context, string, string) (engine.Data, error) {
	return engine.Data{}, errNoCluster
}

func (noCluster) Image(context.Context, string) (engine.Data, error) {
	return engine.Data{}, errNoCluster
}

func (noCluster) Allowed(context.Context, authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	return authorizationv1.SubjectAccessReviewStatus{}, errNoCluster
}
