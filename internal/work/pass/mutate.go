package pass

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/pkg/engine"
)

// mutate patches every target that no earlier attempt has. A patch need not be
// idempotent: it may append to a list.
func (w *run) mutate(ctx context.Context, step Step, task *engine.Task, result *StepResult) {
	var failed failures
	targets, err := task.Targets()
	failed.add(err)
	done := sets.New(step.Patched...)
	for _, target := range targets {
		id := string(target.Object.GetUID())
		if target.Ref.Subresource != "" {
			id += "/" + target.Ref.Subresource
		}
		if done.Has(id) || w.filtered(step.Rule, target.Ref) || step.unrequested != nil && !step.unrequested.first && !repeatable(task, target) {
			continue
		}
		mutation := w.applier.Mutate(ctx, task, target)
		result.Mutations = append(result.Mutations, mutation)
		result.Evaluation += mutation.Result.Duration
		if failed.add(mutation.Err); mutation.Changed {
			result.Patched = append(result.Patched, id)
		}
	}
	result.Err = failed.err()
}

// filtered reports whether a target is exempt. A classic rule names its targets outright, so none of its own is.
func (w *run) filtered(rule *engine.Rule, target engine.Ref) bool {
	return w.Filter != nil && rule.Program.Key.CEL() && w.Filter.ExemptsObject(target.GroupVersionKind(), target.Namespace, target.Name)
}

// repeatable reports whether patching a target twice gives what patching it once
// does. A pass that comes round again and again must not keep appending.
func repeatable(task *engine.Task, target engine.Target) bool {
	patched, result := task.Patch(target)
	if result.Status != engine.Pass {
		return true
	}
	target.Object = patched
	again, result := task.Patch(target)
	return result.Status != engine.Pass || reflect.DeepEqual(again.Object, patched.Object)
}
