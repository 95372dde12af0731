package pass

import (
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/work/apply"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// runMutate patches every target of a mutate-existing rule that no earlier attempt has.
func (p *Pass) runMutate(ctx context.Context, step Step, result *Result) error {
	e := p.evaluate(ctx, &step)
	result.Evaluation = e.elapsed
	if e.err != nil {
		return e.err
	}
	if e.applies != engine.Applicable {
		result.Skipped = e.skipped()
		return nil
	}

	var failed failures
	done := sets.New(step.Patched...)
	unrepeatable := false
	err := e.task.EachTarget(func(target engine.Target) {
		name := string(target.Object.GetUID())
		if target.Ref.Subresource != "" {
			name += "/" + target.Ref.Subresource
		}
		if done.Has(name) || p.exempt(step.Rule, target.Ref) {
			return
		}
		mutation := p.mutate(ctx, e.task, target, step.PatchID)
		failed.add(mutation.Err)
		result.Mutations = append(result.Mutations, mutation)
		result.Evaluation += mutation.Result.Duration
		if mutation.Changed {
			result.Patched = append(result.Patched, name)
		}
		unrepeatable = unrepeatable || mutation.Unrepeatable
	})
	failed.add(err)
	if failed.count == 0 && unrepeatable && step.PatchID != "" {
		return p.recordPatch(ctx, step)
	}
	return failed.err()
}

func (p *Pass) mutate(ctx context.Context, task *engine.Task, target engine.Target, id string) apply.Mutation {
	if p.listed != nil {
		return checkMutate(task, target, id)
	}
	return p.applier.Mutate(ctx, task, target, id)
}

// exempt reports whether the filters spare a target.
func (p *Pass) exempt(rule *engine.Rule, target engine.Ref) bool {
	filter := p.options.Filter
	return filter != nil && rule.Traits.FiltersTargets && filter.ExemptsObject(target.GroupVersionKind(), target.Namespace, target.Name)
}

// CreationPatchID identifies a rule's patch for a trigger that is new to a generation
// of its policy. The request that creates the trigger and the backfill that may
// find it too have the same ID, so only one of them appends.
func CreationPatchID(rule *engine.Rule, trigger types.UID, generation int64) string {
	return PatchID(rule, trigger, "new to generation "+strconv.FormatInt(generation, 10))
}

// patchRecord says that a backfill has no more to append for a rule and a trigger.
func patchRecord(rule *engine.Rule, trigger types.UID) sluicev1.InventoryPatch {
	return sluicev1.InventoryPatch{Rule: rule.Name, ID: CreationPatchID(rule, trigger, rule.Program.Generation)}
}

// recordPatch keeps a backfill that is resumed from appending for a trigger again.
func (p *Pass) recordPatch(ctx context.Context, step Step) error {
	if !p.options.Backfilling || !Backfills(step.Rule) || step.Detached {
		return nil
	}
	if err := p.load(ctx, false); err != nil {
		return err
	}
	spec := &p.inventory.Spec
	spec.Patches = slices.DeleteFunc(spec.Patches, func(patch sluicev1.InventoryPatch) bool { return patch.Rule == step.Rule.Name })
	spec.Patches = append(spec.Patches, patchRecord(step.Rule, step.Trigger.UID))
	if spec.Trigger.Kind == "" {
		p.describe(step)
	}
	return nil
}
