package report

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
)

// DeleteAll deletes the reports that Sluice has written, so that Kyverno can write its
// own: it would never update Sluice's. Every replica's Writer must be paused.
func (w *Writer) DeleteAll(ctx context.Context) error {
	selected := metav1.ListOptions{LabelSelector: managedByLabel + " in (" + ownName + "," + w.name + ")"}
	paged := selected
	paged.Limit = cluster.LargePageSize
	for _, kind := range []reportKind{w.namespaced, w.clusterWide} {
		client, namespaces := w.cluster.Metadata().Resource(kind.resource), sets.New[string]()
		for page, err := range cluster.Pages(ctx, client.List, paged) {
			if apierrors.IsNotFound(err) {
				break // the cluster lacks the CRD
			}
			if err != nil {
				return fmt.Errorf("listing %s: %w", kind.resource.Resource, err)
			}
			for i := range page.Items {
				namespaces.Insert(page.Items[i].Namespace)
			}
		}
		for namespace := range namespaces {
			if err := client.Namespace(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, selected); err != nil {
				return fmt.Errorf("deleting %s: %w", kind.resource.Resource, err)
			}
		}
	}
	_, err := w.deleteInOtherAPIs(ctx)
	return err
}
