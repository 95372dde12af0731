package plan

import (
	"context"
	"fmt"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Proposal is a change of one policy whose effects are to be planned.
type Proposal struct {
	Policy engine.Key
	// Set holds the policy, with the stored one's UID, and the exceptions. Without
	// the policy, the proposal is to delete it.
	Set *engine.Set
	// Unchanged says that the spec is the stored one. The next periodic pass is planned then.
	Unchanged bool
	// Filter says which objects are exempt from all policies.
	Filter interface {
		ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
	}
}

// Trigger is an object that a policy has generated or patched something for, or would.
type Trigger struct {
	Ref engine.Ref
	// Stored is nil if it has not been read yet.
	Stored *unstructured.Unstructured
}

func (p Proposal) key(trigger engine.Ref) inventory.Key {
	return inventory.KeyOf(p.reference(), sluicev1.ObjectReference(trigger))
}

func (p Proposal) reference() sluicev1.PolicyReference {
	return sluicev1.PolicyReference{Kind: p.Policy.Kind, Namespace: p.Policy.Namespace, Name: p.Policy.Name}
}

// Triggers yields, once each, the stored objects that a proposal's rules match,
// and the triggers in the policy's inventories. It goes on after an error.
func (i *Inspector) Triggers(ctx context.Context, p Proposal) iter.Seq2[Trigger, error] {
	return func(yield func(Trigger, error) bool) {
		seen := map[inventory.Key]bool{}
		offer := func(trigger Trigger, err error) bool {
			key := p.key(trigger.Ref)
			if err == nil && seen[key] {
				return true
			}
			seen[key] = true
			return yield(trigger, err)
		}
		if program := p.Set.Program(p.Policy); program != nil {
			lister := pass.Lister{Engine: i.runner.Engine, Cluster: i.cluster, Filter: p.Filter}
			backfilled := slices.DeleteFunc(slices.Clone(program.Rules), func(r *engine.Rule) bool { return !pass.Backfills(r) })
			existing := lister.Triggers(ctx, p.Set, backfilled...)
			updatable := i.updatable(ctx, p, program)
			for _, objects := range []iter.Seq2[*unstructured.Unstructured, error]{existing, updatable} {
				for object, err := range objects {
					trigger := Trigger{Stored: object}
					if err == nil {
						trigger.Ref = engine.Ref(apply.ReferenceTo(object))
					}
					if !offer(trigger, err) {
						return
					}
				}
			}
		}
		for head, err := range i.mainInventories(ctx, records.Labels(p.reference(), nil)) {
			var trigger Trigger
			if err == nil {
				trigger.Ref = engine.Ref(head.Spec.Trigger)
			}
			if !offer(trigger, err) {
				return
			}
		}
	}
}

// Plan runs two of the controller's passes for a trigger, as dry runs: the one that
// a proposal would cause, and the one for the trigger's next update. Of the
// second it returns only what the first has not done.
func (i *Inspector) Plan(ctx context.Context, p Proposal, trigger Trigger) ([]Effect, error) {
	dry, inv, err := i.begin(ctx, pass.Options{Key: p.key(trigger.Ref), Set: p.Set, Filter: p.Filter, DryRun: true})
	if err != nil {
		return nil, err
	}
	s := pass.Situation{
		Cause:     pass.PolicyChanged | pass.Backfill | pass.FirstBackfill,
		Program:   p.Set.Program(p.Policy),
		Removed:   func(string) pass.RemovedRule { return pass.RemovedRule{Reason: removalReason(p.Set, p.Policy)} },
		Inventory: inv,
		Trigger:   trigger.Ref,
		Stored:    pass.StoredTrigger{Object: trigger.Stored},
		Exempt:    p.Filter.ExemptsObject(trigger.Ref.GroupVersionKind(), trigger.Ref.Namespace, trigger.Ref.Name),
	}
	if p.Unchanged {
		s.Cause = pass.Periodic | pass.Backfill
	}
	if trigger.Stored == nil && s.Program != nil {
		if s.Stored, err = pass.ReadTrigger(ctx, i.cluster, trigger.Ref); err != nil {
			return nil, fmt.Errorf("%s: %w", trigger.Ref, err)
		}
	}
	steps, err := pass.ResyncSteps(s)
	if err != nil {
		return nil, err
	}
	effects := dryRun(ctx, dry, steps)
	if s.Exempt || s.Stored.Object == nil || s.Program == nil || !s.Program.Admission {
		return effects, nil
	}

	later, err := i.planUpdate(ctx, dry, p.Set, s.Stored.Object)
	type subject struct {
		rule   string
		object engine.Ref
	}
	subjectOf := func(e Effect) subject {
		e.Object.UID = ""
		return subject{e.Rule, e.Object}
	}
	done := map[subject]bool{}
	for _, effect := range effects {
		done[subjectOf(effect)] = true
	}
	for _, effect := range later {
		if !done[subjectOf(effect)] {
			effect.OnWrite = true
			effects = append(effects, effect)
		}
	}
	return effects, err
}

// updatable yields the stored objects whose update a background rule would match.
func (i *Inspector) updatable(ctx context.Context, p Proposal, program *engine.Program) iter.Seq2[*unstructured.Unstructured, error] {
	rules := slices.DeleteFunc(slices.Clone(program.Rules), func(r *engine.Rule) bool {
		return !r.IsBackground()
	})
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for object, err := range (stored.Lister{Cluster: i.cluster, Filter: p.Filter}).Objects(ctx, admissionv1.Update, rules) {
			if err == nil {
				request, err := emptyUpdate(object)
				if err == nil && !slices.ContainsFunc(rules, func(rule *engine.Rule) bool {
					matched, err := i.runner.Engine.NewTask(ctx, p.Set, rule, request).Matches()
					return matched || err != nil // Plan reports the error
				}) {
					continue
				}
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

// emptyUpdate is an update that changes nothing.
func emptyUpdate(stored *unstructured.Unstructured) (*engine.Request, error) {
	return engine.NewRequest(engine.Input{Operation: admissionv1.Update, Object: stored, OldObject: stored})
}

// planUpdate runs the work that admission would store for an update that changes nothing.
func (i *Inspector) planUpdate(ctx context.Context, dry *pass.Pass, set *engine.Set, stored *unstructured.Unstructured) ([]Effect, error) {
	request, err := emptyUpdate(stored)
	if err != nil {
		return nil, err
	}
	work, results, err := i.runner.Engine.Triggered(ctx, set, request)
	if err != nil {
		return nil, err
	}
	var steps []pass.Step
	for _, w := range work {
		for _, rule := range w.Rules {
			if len(rule.Targets) > 0 && pass.Backfills(rule) {
				continue // The backfill has planned each target once already.
			}
			steps = append(steps, pass.Step{
				Rule:    rule,
				Trigger: request.Ref(),
				Request: request,
				Reason:  fate.TriggerChanged,
				PatchID: pass.PatchID(rule, stored.GetUID(), "the next update"),
			})
		}
	}
	effects := dryRun(ctx, dry, steps)
	for _, result := range results {
		if result.Status == engine.Error {
			effects = append(effects, Effect{Action: ActionFail, Rule: result.Rule.Name, Message: result.Message})
		}
	}
	return effects, nil
}

// removalReason is the reason for the objects of a rule that a set lacks.
func removalReason(set *engine.Set, policy engine.Key) fate.Reason {
	if set.Program(policy) == nil {
		return fate.PolicyRemoved
	}
	return fate.RuleRemoved
}

// dryRun runs steps in a pass that stores nothing, and returns their effects.
func dryRun(ctx context.Context, dry *pass.Pass, steps []pass.Step) (all []Effect) {
	for _, step := range steps {
		rule, result := step.Rule.Name, dry.Run(ctx, step)
		var effects []Effect
		for _, change := range result.Changes {
			goneAlready := change.Outcome == inventory.Deleted && change.Before == nil
			if effect := effectOf(change); effect.Action != "" && !goneAlready {
				effects = append(effects, effect)
			}
		}
		for _, m := range result.Mutations {
			if m.Err != nil {
				effects = append(effects, Effect{Action: ActionFail, Rule: rule, Object: m.Target, Message: m.Err.Error()})
			} else if m.Changed {
				effects = append(effects, Effect{Action: ActionPatch, Rule: rule, Object: m.Target, Before: m.Before, After: m.After})
			}
		}
		if result.Err != nil && !slices.ContainsFunc(effects, func(e Effect) bool { return e.Action == ActionFail }) {
			effects = append(effects, Effect{Action: ActionFail, Rule: rule, Message: result.Err.Error()})
		}
		all = append(all, effects...)
	}
	return all
}
