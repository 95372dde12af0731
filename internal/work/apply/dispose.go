package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// Dispose reads the object of an entry that its rule has not just rendered, and
// carries out what [fate.Decide] makes of the facts. Sharer is another owner that
// still renders the object, or nil. The change has no Outcome if the object is kept.
func (a Applier) Dispose(ctx context.Context, owner Owner, facts fate.Facts, sharer *Owner) Change {
	entry := facts.Entry
	facts.Shared = sharer != nil
	// Should the read fail, what the rule wants of its own object is tried again.
	facts.Object = fate.Own
	decision := fate.Decide(facts)

	var live *unstructured.Unstructured
	objects, err := a.objects(ctx, engine.Ref(entry.ObjectReference))
	if err == nil {
		err = backoff.RetryOnConflict(func() (err error) {
			if live, err = get(ctx, objects, entry.Name); err != nil {
				return err
			}
			facts.Object = owner.stateOf(entry, live)
			decision = fate.Decide(facts)
			switch {
			case decision.Fate == fate.Prune && live != nil:
				return a.delete(ctx, objects, live)
			case decision.Labels == fate.RemoveLabels:
				return a.removeLabels(ctx, objects, live, facts.Object == fate.Overwritten)
			case decision.Labels == fate.PassLabels:
				return a.passLabels(ctx, objects, live, owner.forEntry(entry), *sharer)
			}
			return nil
		})
	}

	var change Change
	if err != nil && !apierrors.IsNotFound(err) {
		change = a.failed(entry, failureOf(decision), err)
	} else {
		change = a.changed(entry, outcomeOf(decision), live, nil)
	}
	change.Decision = decision
	return change
}

func outcomeOf(decision fate.Decision) inventory.Outcome {
	switch decision.Fate {
	case fate.Prune:
		return inventory.Deleted
	case fate.Abandon:
		return inventory.Abandoned
	default:
		return ""
	}
}

// failureOf returns the outcome under which a failed disposal is tried again. With
// none, the entry stays as it is, and the retry of the work decides again.
func failureOf(decision fate.Decision) inventory.Outcome {
	switch {
	case decision.Fate == fate.Prune:
		return inventory.DeleteFailed
	case decision.Labels == fate.RemoveLabels:
		return inventory.AbandonFailed
	}
	return ""
}

// delete removes exactly the object that was judged. Its labels had a say, so its
// resourceVersion is a precondition as well as its UID.
func (a Applier) delete(ctx context.Context, objects dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	return objects.Delete(ctx, live.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		DryRun:            a.dryRun(),
	})
}
