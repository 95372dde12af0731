package htmlreport

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

// Read adds the reports of the page's Namespace, or else of the whole cluster,
// whichever engine wrote them. It tells progress how many results it has.
func (p *Page) Read(ctx context.Context, client dynamic.Interface, progress func(results int)) error {
	resources := []schema.GroupVersionResource{wgpolicy.PolicyReportResource}
	if p.Namespace == "" {
		resources = append(resources, wgpolicy.ClusterPolicyReportResource)
	}
	for _, resource := range resources {
		for object, err := range cluster.Objects(ctx, client.Resource(resource).Namespace(p.Namespace), cluster.PageSize) {
			if apierrors.IsNotFound(err) {
				return fmt.Errorf("the cluster does not serve %s; is Sluice installed?", resource.GroupResource())
			} else if err != nil {
				return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
			}
			var report wgpolicy.PolicyReport
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &report); err != nil {
				return fmt.Errorf("read %s %s: %w", object.GetKind(), object.GetName(), err)
			}
			p.add(&report)
			progress(p.Results())
		}
	}
	return nil
}
