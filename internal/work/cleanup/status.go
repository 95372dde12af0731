package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/policy/policycache"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
)

// storedPolicy is a policy as the API server has it.
type storedPolicy struct {
	*unstructured.Unstructured
	status kyvernov2.ScheduleStatus
}

// finishedRun is the result of a run of the policy that has a UID.
type finishedRun struct {
	uid    types.UID
	result *kyvernov2.CleanupRun
}

func (s *Scheduler) readPolicy(ctx context.Context, entry policycache.Entry) (storedPolicy, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	object, err := s.Client.Resource(entry.Resource).Namespace(entry.Key.Namespace).Get(ctx, entry.Key.Name, metav1.GetOptions{})
	if err != nil {
		return storedPolicy{}, fmt.Errorf("read the policy: %w", err)
	}
	stored := storedPolicy{Unstructured: object}
	status, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(status, &stored.status); err != nil {
		return storedPolicy{}, fmt.Errorf("read the policy's status: %w", err)
	}
	return stored, nil
}

// isCompiledIn reports whether a cache's entry has all the edits that bear on a run.
func (p storedPolicy) isCompiledIn(entry policycache.Entry) bool {
	if p.GetUID() != entry.UID || p.GetGeneration() != entry.Generation {
		return false
	}
	// An annotation does not change the generation.
	dryRun := p.GetAnnotations()[kyvernov2.DryRunAnnotation] == "true"
	return entry.Program == nil || entry.Program.Deletion.DryRun || !dryRun
}

// nextRun returns when a policy with a status is due, or nil for never.
func (p storedPolicy) nextRun(entry policycache.Entry, status kyvernov2.ScheduleStatus) *metav1.Time {
	if entry.Program == nil || p.GetDeletionTimestamp() != nil {
		return nil
	}
	last := cmp.Or(status.LastExecutionTime, new(p.GetCreationTimestamp()))
	next, fits := entry.Program.Deletion.Next(last.Time)
	if !fits {
		return nil
	}
	return new(metav1.NewTime(next))
}

// withUnsaved returns a policy's status, with the run that is not stored in it yet.
func (s *Scheduler) withUnsaved(entry policycache.Entry, status kyvernov2.ScheduleStatus) kyvernov2.ScheduleStatus {
	value, _ := s.unsaved.Load(entry.Key)
	if run, found := value.(finishedRun); found && run.uid == entry.UID {
		status.LastRun, status.LastExecutionTime = run.result, &run.result.EndTime
	}
	return status
}

// writeStatus stores the fields of the schedule, and keeps the conditions. It succeeds if the policy is gone.
func (s *Scheduler) writeStatus(ctx context.Context, entry policycache.Entry, status kyvernov2.ScheduleStatus) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = backoff.RetryOnConflict(func() error {
		stored, err := s.readPolicy(ctx, entry)
		if err != nil || stored.GetUID() != entry.UID {
			return err
		}
		merged := map[string]any{}
		old, _ := stored.Object["status"].(map[string]any)
		maps.Copy(merged, old)
		delete(merged, "nextExecutionTime")
		maps.Copy(merged, fields)
		stored.Object["status"] = merged
		_, err = s.Client.Resource(entry.Resource).Namespace(entry.Key.Namespace).UpdateStatus(ctx, stored.Unstructured, metav1.UpdateOptions{FieldManager: "sluice"})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
