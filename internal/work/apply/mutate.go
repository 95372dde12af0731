package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/pkg/engine"
)

// Mutation is what became of one target.
type Mutation struct {
	Target engine.Ref
	// Result is the last evaluation of the patch.
	Result  engine.Result
	Changed bool
	// Unrepeatable says that the patch would change the target each time, as one that appends does.
	Unrepeatable bool
	// Err is set if the target must be tried again.
	Err error
	// Before and After are set in a dry run, if Changed.
	Before, After *unstructured.Unstructured
}

// Mutate patches a target, unless that changes nothing. After a conflict it
// patches a fresh read. A patch that cannot be repeated is applied once for each
// id, and not at all if id is empty.
func (a Applier) Mutate(ctx context.Context, task *engine.Task, target engine.Target, id string) Mutation {
	objects, err := a.objects(ctx, target.Ref)
	if err != nil {
		return Mutation{Target: target.Ref, Err: fmt.Errorf("%s: %w", target.Ref, err)}
	}
	m := Mutation{Target: target.Ref}
	err = backoff.RetryOnConflict(func() (err error) {
		if target.Object == nil {
			target.Object, err = objects.Get(ctx, target.Ref.Name, metav1.GetOptions{}, subresourceOf(target)...)
			if err != nil {
				return err
			}
		}
		m, err = a.patch(ctx, objects, task, target, id)
		target.Object = nil
		return err
	})
	switch {
	case apierrors.IsNotFound(err): // it went after it was found
	case err != nil:
		a.RedactValues = a.RedactValues || task.ReadSecret()
		m.Err = fmt.Errorf("%s: %w", target.Ref, a.redact(target.Ref, err))
	case m.Result.Status == engine.Error || m.Result.Status == engine.Fail:
		m.Err = fmt.Errorf("%s: %w", target.Ref, cmp.Or(m.Result.Cause, errors.New(m.Result.Message)))
	}
	return m
}

// Patch returns what Mutate would write in place of the object that a target holds,
// or nil if it would write nothing.
func Patch(task *engine.Task, target engine.Target, id string) (Mutation, *unstructured.Unstructured) {
	patched, result := task.Patch(target)
	m := Mutation{Target: target.Ref, Result: result}
	if result.Status != engine.Pass || reflect.DeepEqual(patched.Object, target.Object.Object) {
		return m, nil
	}
	m.Unrepeatable = !repeatable(task, target, patched)
	if m.Unrepeatable && (id == "" || wasApplied(target.Object, id)) {
		return m, nil
	}
	return m, patched
}

// patch makes one attempt, on the object that the target holds.
func (a Applier) patch(ctx context.Context, objects dynamic.ResourceInterface, task *engine.Task, target engine.Target, id string) (Mutation, error) {
	live := target.Object
	m, patched := Patch(task, target, id)
	if patched == nil {
		return m, nil
	}

	options := metav1.UpdateOptions{FieldManager: updateManager, DryRun: a.dryRun()}
	if m.Unrepeatable && !a.DryRun { // the record would only clutter a plan
		if target.Ref.Subresource != "" {
			options.FieldManager = subresourceManager(id)
		}
		if err := markApplied(patched, live, id); err != nil {
			return m, err
		}
	}

	patched.SetUID(live.GetUID())
	patched.SetResourceVersion(live.GetResourceVersion())
	stored, err := objects.Update(ctx, patched, options, subresourceOf(target)...)
	if err != nil {
		return m, err
	}
	m.Changed = a.DryRun || stored.GetResourceVersion() != live.GetResourceVersion()
	if a.DryRun {
		m.Before, m.After = live, stored
	}
	return m, nil
}

func subresourceOf(target engine.Target) []string {
	if target.Ref.Subresource == "" {
		return nil
	}
	return []string{target.Ref.Subresource}
}
