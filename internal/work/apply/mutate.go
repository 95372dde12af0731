package apply

import (
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/pkg/engine"
)

// Mutation is what became of one target.
type Mutation struct {
	Target engine.Ref
	// Result is the last evaluation of the patch.
	Result  engine.Result
	Changed bool
	// Err is set if the target must be tried again.
	Err error
	// Before and After are set in a dry run, if Changed.
	Before, After *unstructured.Unstructured
}

// Mutate patches a target, unless that changes nothing. After a conflict it patches a fresh read.
func (a Applier) Mutate(ctx context.Context, task *engine.Task, target engine.Target) Mutation {
	m := Mutation{Target: target.Ref}
	var subresource []string
	if target.Ref.Subresource != "" {
		subresource = []string{target.Ref.Subresource}
	}
	objects, err := a.objects(ctx, target.Ref)
	if err == nil {
		live := target.Object
		err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
			if live == nil {
				if live, err = objects.Get(ctx, target.Ref.Name, metav1.GetOptions{}, subresource...); err != nil {
					return err
				}
			}
			var patched *unstructured.Unstructured
			target.Object = live
			if patched, m.Result = task.Patch(target); m.Result.Status != engine.Pass || reflect.DeepEqual(patched.Object, live.Object) {
				return nil
			}
			patched.SetUID(live.GetUID())
			patched.SetResourceVersion(live.GetResourceVersion())
			stored, err := objects.Update(ctx, patched, metav1.UpdateOptions{DryRun: a.dryRun()}, subresource...)
			if err != nil {
				live = nil
				return err
			}
			if m.Changed = a.DryRun || stored.GetResourceVersion() != live.GetResourceVersion(); a.DryRun {
				m.Before, m.After = live, stored
			}
			return nil
		})
	}
	switch {
	case apierrors.IsNotFound(err) && objects != nil: // it went after it was found
	case err != nil:
		a.RedactValues = a.RedactValues || task.ReadSecret()
		m.Err = fmt.Errorf("%s: %w", target.Ref, a.redact(target.Ref, err))
	case m.Result.Status == engine.Error || m.Result.Status == engine.Fail:
		m.Err = fmt.Errorf("%s: %s", target.Ref, m.Result.Message)
	}
	return m
}
