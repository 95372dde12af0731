package cleanup

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/clip"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxConflicts is how often a run judges an object again that keeps changing.
	maxConflicts = 3
	// maxMessage bounds the reason for one failure in status, in bytes.
	maxMessage = 1024
)

// run is one run of a policy.
type run struct {
	*Scheduler
	policy *engine.Program
	result kyvernov2.CleanupRun
}

// runPolicy deletes what a policy selects. It returns nil if the run was cut short, because
// ctx ended or the policy was edited or removed.
func (s *Scheduler) runPolicy(ctx context.Context, policy *engine.Program) *kyvernov2.CleanupRun {
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", policy.Key.Kind, "policy", policy.Key.String())
	ctx = logr.NewContext(ctx, log)
	r := &run{Scheduler: s, policy: policy}
	r.result.StartTime, r.result.DryRun = metav1.NewTime(s.Clock.Now()), policy.Deletion.DryRun
	for candidate := range s.selector.Candidates(ctx, policy) {
		if r.cutShort(ctx) {
			break
		}
		r.handle(ctx, candidate, 0)
	}
	if r.cutShort(ctx) {
		log.Info("A run was cut short", "deleted", r.result.DeletedCount)
		return nil
	}
	r.result.EndTime = metav1.NewTime(s.Clock.Now())
	log.V(1).Info("A run has ended", "deleted", r.result.DeletedCount, "failed", r.result.FailedCount)
	return &r.result
}

func (r *run) cutShort(ctx context.Context) bool {
	entry, _ := r.Policies.Snapshot().Entry(r.policy.Key)
	return ctx.Err() != nil || entry.Program != r.policy
}

// handle deletes a candidate and records the outcome. conflicts is how often the object has changed under it.
func (r *run) handle(ctx context.Context, candidate Candidate, conflicts int) {
	if candidate.Err != nil {
		r.failed(candidate, candidate.Err)
		return
	}
	if r.result.DryRun {
		r.result.WouldDeleteCount++
		r.result.WouldDelete = note(r.result.WouldDelete, candidate.Ref(), "")
		return
	}
	if r.pace.Wait(ctx) != nil || r.cutShort(ctx) {
		return
	}
	object := candidate.Object
	err := r.Account.delete(ctx, candidate.Listing.Resource, object, r.policy.Deletion.Propagation)
	switch {
	case err == nil:
		r.deleted(ctx, candidate)
	case apierrors.IsNotFound(err), ctx.Err() != nil:
	case !apierrors.IsConflict(err):
		r.failed(candidate, err)
	case conflicts == maxConflicts:
		r.failed(candidate, errors.New("it changed each time between being judged and being deleted"))
	default:
		for newer := range r.selector.within(ctx, r.policy, candidate.Listing, object.GetNamespace(), object.GetName()) {
			r.handle(ctx, newer, conflicts+1)
		}
	}
}

func (r *run) deleted(ctx context.Context, candidate Candidate) {
	ref := candidate.Ref()
	logr.FromContextOrDiscard(ctx).Info("Deleted an object on schedule", "object", ref.String())
	r.result.DeletedCount++
	r.result.Deleted = note(r.result.Deleted, ref, "")
	r.Events.CleanedUp(r.policy, ref)
	r.count(candidate, false)
}

func (r *run) failed(candidate Candidate, err error) {
	ref := candidate.Ref()
	r.result.FailedCount++
	r.result.Failed = note(r.result.Failed, ref, clip.Within(err.Error(), maxMessage))
	r.Events.CleanupFailed(r.policy, ref, err.Error())
	r.count(candidate, true)
}

func (r *run) count(candidate Candidate, failed bool) {
	r.Meter.Attempted(Attempt{
		Policy:      r.policy.Key,
		Resource:    candidate.Listing.APIResource,
		Namespace:   candidate.Ref().Namespace,
		Propagation: r.policy.Deletion.Propagation,
		Failed:      failed,
	})
}

// note adds an object to a list in status, unless that is full.
func note(list []kyvernov2.CleanupObject, ref engine.Ref, message string) []kyvernov2.CleanupObject {
	if len(list) == kyvernov2.MaxRunObjects {
		return list
	}
	return append(list, kyvernov2.CleanupObject{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Message: message})
}
