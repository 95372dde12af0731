package report

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/results/reportapi"
)

var (
	// crdChecks paces the search for CRDs that are missing.
	crdChecks = backoff.Exponential{Initial: time.Second, Max: 10 * time.Second}
	// otherAPIChecks paces the search for reports of another API. It starts often, because
	// the old replicas of a rollout go on writing those.
	otherAPIChecks = backoff.Exponential{Initial: 5 * time.Second, Max: time.Hour}
)

func (w *Writer) missingCRDs() error {
	return fmt.Errorf("the cluster lacks the CRDs of %s; install them with the chart or with kubectl apply -k %s, or change --report-api",
		w.api.Group, w.api.Manifests)
}

// awaitCRDs returns when the cluster serves the chosen API, or ctx has ended. Missing
// CRDs do not stop the server, since policies are enforced without reports too.
func (w *Writer) awaitCRDs(ctx context.Context) {
	for attempt := 0; ctx.Err() == nil && apierrors.IsNotFound(w.probe(ctx)); attempt++ {
		if attempt == 0 {
			logr.FromContextOrDiscard(ctx).Error(w.missingCRDs(), "Cannot write reports")
		}
		notify.Pause(ctx, crdChecks.Delay(attempt))
	}
}

// probe returns nil if both kinds of the chosen API can be listed.
func (w *Writer) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, w.options.Timeout)
	defer cancel()
	for _, kind := range w.api.Kinds() {
		if _, err := w.cluster.Metadata().Resource(kind.Resource).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return err
		}
	}
	return nil
}

// RetireOtherAPIs deletes Sluice's reports of the APIs that are not chosen, until ctx
// ends. It leaves them while the chosen API does not work. Only the leader runs it.
func (w *Writer) RetireOtherAPIs(ctx context.Context) error {
	if !w.options.Enabled {
		return nil
	}
	log := logr.FromContextOrDiscard(ctx)
	for quiet := 0; ctx.Err() == nil; quiet++ {
		if w.probe(ctx) != nil {
			notify.Pause(ctx, crdChecks.Delay(quiet))
			continue
		}
		deleted, err := w.deleteInOtherAPIs(ctx)
		if err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot delete the reports of another API")
		}
		if deleted > 0 {
			log.Info("Deleted the reports of another API", "reports", deleted)
			quiet = 0
		}
		notify.Pause(ctx, otherAPIChecks.Delay(quiet))
	}
	return nil
}

func (w *Writer) deleteInOtherAPIs(ctx context.Context) (deleted int, _ error) {
	for _, api := range reportapi.All() {
		if api == w.api {
			continue
		}
		for _, kind := range api.Kinds() {
			n, err := w.deleteWritten(ctx, kind)
			deleted += n
			if err != nil {
				return deleted, fmt.Errorf("deleting %s: %w", kind.Resource.GroupResource(), err)
			}
		}
	}
	return deleted, nil
}

// deleteWritten deletes the reports of a kind that Sluice wrote. Their digest tells them
// from Kyverno's, whose label they have under Kyverno's names.
func (w *Writer) deleteWritten(ctx context.Context, kind reportapi.Kind) (deleted int, _ error) {
	client := w.cluster.Metadata().Resource(kind.Resource)
	for page, err := range cluster.Pages(ctx, client.List, metav1.ListOptions{LabelSelector: managedSelector, Limit: cluster.PageSize}) {
		if apierrors.IsNotFound(err) {
			break // the cluster lacks the CRD
		}
		if err != nil {
			return deleted, err
		}
		for i := range page.Items {
			report := &page.Items[i]
			if report.Labels[managedByLabel] != ownName && report.Annotations[digestAnnotation] == "" {
				continue
			}
			if err := w.reads.Wait(ctx); err != nil {
				return deleted, err
			}
			err := client.Namespace(report.Namespace).Delete(ctx, report.Name, *metav1.NewRVDeletionPrecondition(report.ResourceVersion))
			if err == nil {
				deleted++
			} else if !apierrors.IsNotFound(err) {
				return deleted, err
			}
		}
	}
	return deleted, nil
}
