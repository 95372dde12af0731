package globalcontext

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/clip"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// maxMessage is the length of a condition's message, in bytes.
const maxMessage = 1000

// WriteStatus keeps each entry's Ready condition in line with this replica's data,
// until ctx ends. Only the leader runs it.
func (s *Store) WriteStatus(ctx context.Context) error {
	for {
		var retry <-chan time.Time
		for _, item := range s.informer.GetStore().List() {
			object := item.(*unstructured.Unstructured)
			// A conflict or a deletion is a change, which causes another iteration.
			if err := s.writeStatus(ctx, object); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Failed to write the status of a GlobalContextEntry", "entry", object.GetName())
				retry = time.After(s.options.RetryWait)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.statuses:
		case <-retry:
		}
	}
}

func (s *Store) writeStatus(ctx context.Context, object *unstructured.Unstructured) error {
	entries := s.entries.Load()
	if entries == nil {
		return nil
	}
	e := (*entries)[object.GetName()]
	if !e.isFor(object) || e.state.Load() == nil {
		return nil
	}
	var status kyvernov2.GlobalContextEntryStatus
	stored, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status); err != nil {
		return err
	}
	if !setReady(&status, e.generation, e.state.Load().err) {
		return nil
	}
	encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	object = object.DeepCopy()
	object.Object["status"] = encoded
	_, err = s.cluster.Dynamic().Resource(kyvernov2.GlobalContextEntries).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return err
}

// setReady reports whether it changed the status.
func setReady(status *kyvernov2.GlobalContextEntryStatus, generation int64, failure error) bool {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "Ready", ObservedGeneration: generation}
	if failure != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Failed", clip.Within(failure.Error(), maxMessage)
	}
	if !meta.SetStatusCondition(&status.Conditions, ready) {
		return false
	}
	status.Ready = failure == nil
	if status.Ready {
		status.LastRefreshTime = new(metav1.Now())
	}
	return true
}
