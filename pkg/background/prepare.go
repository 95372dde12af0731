package background

import (
	"context"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/confirm"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// prepare reports whether an admitted request is ready to run. If it is not, its
// result says why. Newer holds the key's later items.
func (r *reconciler) prepare(ctx context.Context, result *itemResult, newer []*requests.Item) bool {
	return r.checkPolicy(ctx, result) && r.checkTrigger(ctx, result) && r.checkLoop(result, newer) && r.replay(ctx, result)
}

// checkPolicy reports whether the request's policy is loaded. A policy that has
// been created again takes over the work that stored state can still decide. Detached
// work is not matched again, so it could run a rule that never selected its request.
func (r *reconciler) checkPolicy(ctx context.Context, result *itemResult) bool {
	spec := result.item.Spec
	same := r.policy.UID == spec.Policy.UID
	if same && r.policy.Generation >= spec.PolicyGeneration && r.policy.Program != nil {
		return true
	}
	if !r.due(result) {
		return false
	}
	// Another replica may have loaded the policy first.
	live, err := r.cluster.Get(ctx, policyRef(spec.Policy))
	gone := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
	if err == nil {
		result.item.PolicyMissedAt = time.Time{}
	} else if gone && result.item.PolicyMissedAt.IsZero() {
		result.item.PolicyMissedAt = r.now
	}
	switch {
	case gone && r.policyMayReturn(result.item):
		result.outcome = waiting
	case gone:
		result.skip("the policy was deleted")
	case err != nil:
		r.fail(result, fmt.Errorf("reading the policy: %w", err))
	case live.GetUID() != r.policy.UID:
		result.outcome = waiting
	case r.policy.Program == nil:
		r.fail(result, fmt.Errorf("the policy cannot be run: %w", r.policy.Err))
	case same:
		result.outcome = waiting
	case detached(result.item.Trigger):
		result.skip("the policy was replaced")
	default:
		return true
	}
	return false
}

// policyMayReturn reports whether an item's deleted policy is in its grace period. The history
// follows only generate rules, so for a patch the period begins when the policy is first missed.
func (r *reconciler) policyMayReturn(item *requests.Item) bool {
	return r.history.Pending(r.key.Policy, r.policy) ||
		item.Spec.Type == sluicev1.Mutate && r.now.Sub(item.PolicyMissedAt) < r.options.RemovalGrace
}

func policyRef(policy sluicev1.PolicyReference) engine.Ref {
	return engine.Ref{APIVersion: policy.APIVersion, Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
}

// checkTrigger reports whether stored state shows the admitted write.
func (r *reconciler) checkTrigger(ctx context.Context, result *itemResult) bool {
	trigger := result.item.Trigger
	if !trigger.Unstored {
		stored, err := r.readTrigger(ctx, engine.Ref(trigger.ObjectReference))
		if err != nil {
			r.fail(result, err)
			return false
		}
		result.stored = stored.Object
	}
	result.verdict = confirm.Write(trigger, result.item.Status, result.stored)
	switch {
	case result.verdict == confirm.Overtaken:
		result.skip("the write was not stored, or has been undone since")
	case result.verdict != confirm.Unconfirmed:
		return true
	case r.expired(result.item):
		result.skip("the write was not stored, or the trigger has been deleted since")
	default:
		result.outcome = waiting
	}
	return false
}

// detached reports whether a trigger's work runs without a stored object.
func detached(trigger *sluicev1.Trigger) bool {
	return trigger.Unstored || trigger.Operation == admissionv1.Delete
}

// replay rebuilds the admitted request, and reports whether it could.
func (r *reconciler) replay(ctx context.Context, result *itemResult) bool {
	trigger := result.item.Trigger
	secret, err := r.tracker.Secret(ctx, result.item)
	if apierrors.IsNotFound(err) && !r.expired(result.item) {
		result.outcome = waiting
		return false
	}
	if err != nil {
		r.fail(result, err)
		return false
	}
	object := result.stored
	if detached(trigger) {
		object = nil
	} else if result.verdict == confirm.Outlived {
		object = placeholder(trigger)
	}
	result.retained = engine.Retained{Fields: []byte(trigger.Request.Fields), Secret: secret}
	if result.request, err = engine.Replay(result.retained, object); err != nil {
		r.fail(result, err)
	}
	return err == nil
}

// placeholder stands for a trigger that was deleted before its update was worked on.
func placeholder(trigger *sluicev1.Trigger) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(engine.Ref(trigger.ObjectReference).GroupVersionKind())
	object.SetNamespace(trigger.Namespace)
	object.SetName(trigger.Name)
	object.SetUID(trigger.UID)
	return object
}

// fail counts a failed attempt, unless the item was only joining in before its time.
func (r *reconciler) fail(result *itemResult, err error) {
	if r.due(result) {
		result.outcome = attempted
		result.addError(nil, err)
	}
}

func (r *reconciler) age(item *requests.Item) time.Duration {
	return r.now.Sub(item.Trigger.AdmittedAt.Time)
}

// expired reports whether an admitted write can no longer be stored.
func (r *reconciler) expired(item *requests.Item) bool { return r.age(item) > r.options.ConfirmTimeout }
