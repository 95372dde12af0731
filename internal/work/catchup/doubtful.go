package catchup

import (
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"sluice.dev/sluice/pkg/engine"
)

// Doubtful returns those of Kyverno's UpdateRequests in some namespaces, as NAMESPACE/NAME, that
// must not be carried out: Kyverno may have applied a patch of theirs that cannot be repeated,
// and stopped before it recorded that. Call it before Sluice's own work writes to the targets.
func (t *Transfer) Doubtful(ctx context.Context, namespaces []string) ([]string, error) {
	requests, err := listKyvernoRequests(ctx, t.Scanner.Cluster.Dynamic(), namespaces)
	if err != nil {
		return nil, err
	}
	known, err := t.readStates(ctx)
	if err != nil {
		return nil, err
	}
	set := t.Policies.Snapshot().All()
	var doubtful []string
	for _, request := range requests {
		// Kyverno does not take a request up until it has a state.
		if requestTypes[request.Spec.RequestType].rules != engine.MutateExisting || request.Status.State == "" {
			continue
		}
		all, err := t.workOf(ctx, set, request)
		if err != nil && !errors.Is(err, errUnusable) {
			return nil, err
		}
		var trigger *unstructured.Unstructured
		if admitted, _ := request.admitted(t.Scanner.Engine); admitted != nil { // workOf has met any error
			trigger = admitted.Object()
		}
		// Sluice stores work only while Kyverno does none, so what it has stored is in no doubt.
		for _, recovered := range known.without(all) {
			mayRepeat := func(rule *engine.Rule) bool {
				return request.mayRepeat(t.Scanner.Engine.NewTask(ctx, set, rule, recovered.Request), trigger)
			}
			if slices.ContainsFunc(recovered.Work.Rules, mayRepeat) {
				doubtful = append(doubtful, request.key())
				break
			}
		}
	}
	return doubtful, nil
}

// patchTask is the part of an [engine.Task] that patches existing objects.
type patchTask interface {
	EachTarget(visit func(engine.Target)) error
	Patch(target engine.Target) (*unstructured.Unstructured, engine.Result)
}

// mayRepeat reports whether a task of the request could change a target a second time.
// The trigger is as it was admitted, or nil.
func (r *kyvernoRequest) mayRepeat(task patchTask, trigger *unstructured.Unstructured) bool {
	found := false
	err := task.EachTarget(func(target engine.Target) {
		found = found || r.mayRepeatOn(task, target, trigger)
	})
	return found || err != nil && !apierrors.IsNotFound(err)
}

// mayRepeatOn is mayRepeat for one target.
func (r *kyvernoRequest) mayRepeatOn(task patchTask, target engine.Target, trigger *unstructured.Unstructured) bool {
	once, result := task.Patch(target)
	if result.Status != engine.Pass || reflect.DeepEqual(once, target.Object) {
		return false
	}
	patched := target
	patched.Object = once
	if twice, result := task.Patch(patched); result.Status != engine.Pass || reflect.DeepEqual(twice, once) {
		return false
	}
	// A write that only removes something leaves no trace in managedFields.
	if len(target.Object.GetManagedFields()) == 0 || size(once) < size(target.Object) {
		return !r.follows(target.Object)
	}
	return r.mayHaveWritten(target, trigger)
}

// mayHaveWritten reports whether a target's managedFields show a write that Kyverno could have made
// for the request. Any manager could be Kyverno, which takes its name from the name of its program.
func (r *kyvernoRequest) mayHaveWritten(target engine.Target, trigger *unstructured.Unstructured) bool {
	// A trigger may be its own target, and the write that caused the request is not Kyverno's.
	var earlier []metav1.ManagedFieldsEntry
	if trigger != nil && trigger.GetUID() == target.Object.GetUID() {
		earlier = trigger.GetManagedFields()
	}
	return slices.ContainsFunc(target.Object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		same := func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Time.Equal(entry.Time)
		}
		switch {
		case entry.Subresource != target.Ref.Subresource, ownManagers[entry.Manager], slices.ContainsFunc(earlier, same):
			return false
		case entry.Time.Equal(&r.CreationTimestamp): // both are in whole seconds
			return !r.follows(target.Object)
		}
		return !entry.Time.Before(&r.CreationTimestamp)
	})
}

// follows reports whether an object was last written before the request became Pending for
// the first time. Resource versions tell, since they are the revisions of one etcd.
func (r *kyvernoRequest) follows(object metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), r.ResourceVersion)
	return err == nil && order < 0 && r.Status.State == "Pending" && r.Status.RetryCount == 0
}

func size(object *unstructured.Unstructured) int {
	text, _ := json.Marshal(object.Object) // it was decoded from JSON
	return len(text)
}
