package standalone

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// Cluster knows the built-in kinds and those that the files define. Every other lookup fails.
func (d *Directory) Cluster() engine.Cluster {
	return noCluster{engine.NoCluster{Reason: "this needs a cluster, and --policy-dir uses none"}, d}
}

type noCluster struct {
	engine.NoCluster
	directory *Directory
}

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
