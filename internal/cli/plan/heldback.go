package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// pruneCandidates are the objects of one inventory that no rule wants any more.
type pruneCandidates struct {
	pass      *pass.Pass
	inventory *inventory.Inventory
	// leftovers are the entries that would not be kept, once a person approves.
	leftovers []fate.Facts
	// unusedRules names the rules that no longer generate anything for the trigger.
	unusedRules sets.Set[string]
	// ruleErrors holds the errors of rules that could not be evaluated. Their objects stay.
	ruleErrors error
	// orphaned says that the inventory itself can go: its policy is gone, and it lists no object.
	orphaned bool
}

// HeldBack says what Prune would do with the objects that a policy made for a
// trigger, and that the controller does not remove because it could not confirm
// a change. Set holds the stored policy, unless a live read found none.
func (i *Inspector) HeldBack(ctx context.Context, set *engine.Set, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference) ([]Effect, error) {
	key := inventory.KeyOf(policy, trigger)
	s, err := i.findCandidates(ctx, pass.Options{Key: key, Set: set, DryRun: true})
	if err != nil {
		return nil, err
	}
	if s.orphaned {
		return []Effect{i.deleteInventoryEffect(key)}, nil
	}
	effects, _ := s.dispose(ctx)
	return effects, s.ruleErrors
}

// Prune removes those of the approved objects that are still held back.
//
// It first marks their entries, in a write that fails if the controller has
// changed the inventory since it was read. So no repair brings them back, and a
// removal that is cut short stays recorded.
func (i *Inspector) Prune(ctx context.Context, set *engine.Set, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference, approved []engine.Ref) ([]Effect, error) {
	key, store := inventory.KeyOf(policy, trigger), i.runner.Inventories
	allowed := sets.New(approved...)
	var s *pruneCandidates
	err := backoff.RetryPatiently(changedMeanwhile, func() (err error) {
		if s, err = i.findCandidates(ctx, pass.Options{Key: key, Set: set}); err != nil {
			return err
		}
		s.leftovers = slices.DeleteFunc(s.leftovers, func(f fate.Facts) bool { return !allowed.Has(engine.Ref(f.Entry.ObjectReference)) })
		s.orphaned = s.orphaned && allowed.Has(i.deleteInventoryEffect(key).Object)
		if len(s.leftovers) == 0 && !s.orphaned {
			return nil
		}
		s.mark()
		return store.Save(ctx, s.inventory)
	})
	if err != nil {
		return nil, err
	}
	if s.orphaned {
		return []Effect{i.deleteInventoryEffect(key)}, nil
	}
	effects, changes := s.dispose(ctx)
	if len(changes) == 0 {
		return effects, s.ruleErrors
	}
	err = backoff.RetryPatiently(changedMeanwhile, func() error {
		now, err := store.Load(ctx, key)
		if err != nil {
			return err
		}
		// Entries that the controller has changed in the meantime are left as they are.
		entries := inventory.Index(now.Spec.Objects)
		stillMarked := slices.DeleteFunc(slices.Clone(changes), func(c inventory.Change) bool {
			entry, exists := entries[inventory.IDOf(c.Entry)]
			return !exists || inventory.Holds(entry) || entry.UID != c.UID
		})
		now.Spec.Objects = inventory.Next(now.Spec.Objects, stillMarked)
		return store.Save(ctx, now)
	})
	return effects, errors.Join(s.ruleErrors, err)
}

// deleteInventoryEffect describes the deletion of an orphaned inventory.
func (i *Inspector) deleteInventoryEffect(key inventory.Key) Effect {
	return Effect{Action: ActionPrune, Message: "its policy no longer exists, and it lists no object", Object: engine.Ref{
		APIVersion: sluicev1.SchemeGroupVersion.String(), Kind: sluicev1.InventoryKind, Namespace: i.namespace, Name: key.ObjectName(),
	}}
}

// changedMeanwhile reports whether a write failed because the controller wrote the inventory first.
func changedMeanwhile(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// decideAsOwn decides as if an entry's object were the rule's own, and nobody else's.
func decideAsOwn(facts fate.Facts) fate.Decision {
	facts.Object = fate.Own
	return fate.Decide(facts)
}

// mark records what is to become of the leftovers, and drops the rules that have nothing else.
func (s *pruneCandidates) mark() {
	var changes []inventory.Change
	for _, facts := range s.leftovers {
		decision := decideAsOwn(facts)
		change := inventory.Change{Entry: facts.Entry, Outcome: inventory.Abandoned}
		change.Message = decision.Why
		if decision.Fate == fate.Prune {
			change.Outcome = inventory.DeleteFailed
		} else if decision.Labels == fate.RemoveLabels {
			change.Outcome = inventory.AbandonFailed
		}
		changes = append(changes, change)
	}
	spec := &s.inventory.Spec
	spec.Objects = inventory.Next(spec.Objects, changes)
	if s.orphaned {
		spec.Patches = nil
	}
	spec.Rules = slices.DeleteFunc(spec.Rules, func(rule sluicev1.InventoryRule) bool {
		held := func(e inventory.Entry) bool { return e.Rule == rule.Name && inventory.Holds(e) }
		unused := s.unusedRules.Has(rule.Name) && !slices.ContainsFunc(spec.Objects, held)
		if unused {
			delete(s.inventory.Secrets, rule.Request.SecretKey)
		}
		return unused
	})
}

// dispose carries out the fate of each leftover.
func (s *pruneCandidates) dispose(ctx context.Context) (effects []Effect, changes []inventory.Change) {
	for _, facts := range s.leftovers {
		change := s.pass.Dispose(ctx, engine.Ref(s.inventory.Spec.Trigger), facts)
		effects = append(effects, effectOf(change))
		changes = append(changes, change.Change)
	}
	return effects, changes
}

// findCandidates compares an inventory with what its rules would generate now. It reads no cache.
func (i *Inspector) findCandidates(ctx context.Context, o pass.Options) (*pruneCandidates, error) {
	p, inv, err := i.begin(ctx, o)
	if err != nil {
		return nil, err
	}
	s := &pruneCandidates{pass: p, inventory: inv, unusedRules: sets.New[string]()}
	program := o.Set.Program(o.Key.Policy)
	s.orphaned = program == nil && inv.Spec.Policy.Name != "" && len(inv.Spec.Objects) == 0
	var stored pass.StoredTrigger
	if program != nil && len(inv.Spec.Objects) > 0 {
		if stored, err = pass.ReadTrigger(ctx, i.cluster, engine.Ref(inv.Spec.Trigger)); err != nil {
			return nil, err
		}
	}

	desired := map[string]desiredState{}
	for _, record := range inv.Spec.Rules {
		want, err := i.desiredStateOf(ctx, o, inv, record, stored)
		if err != nil {
			s.ruleErrors = errors.Join(s.ruleErrors, fmt.Errorf("rule %s: %w", record.Name, err))
			want.reason = fate.RenderFailed
		}
		desired[record.Name] = want
		if want.rendered == nil && want.reason != fate.Unchanged && want.reason != fate.RenderFailed {
			s.unusedRules.Insert(record.Name)
		}
	}
	for _, entry := range inv.Spec.Objects {
		want, recorded := desired[entry.Rule]
		if !recorded {
			// An earlier prune dropped the rule, and stopped before it had removed the object.
			want.rule = &engine.Rule{Synchronize: true}
		}
		if want.rendered.Has(inventory.IDOf(entry)) {
			continue
		}
		facts := pass.FactsOf(want.rule, entry, want.reason)
		facts.Approved = true
		if decideAsOwn(facts).Fate != fate.Keep {
			s.leftovers = append(s.leftovers, facts)
		}
	}
	return s, nil
}

// desiredState is what a rule wants for a trigger now.
type desiredState struct {
	// rule is rebuilt from the inventory if the policy no longer has it.
	rule *engine.Rule
	// rendered holds the objects that the rule generates. It is nil if the rule was not evaluated.
	rendered sets.Set[inventory.ID]
	// reason explains why the rule no longer wants the objects that are not in rendered.
	reason fate.Reason
}

func (i *Inspector) desiredStateOf(ctx context.Context, o pass.Options, inv *inventory.Inventory, record sluicev1.InventoryRule, stored pass.StoredTrigger) (desiredState, error) {
	var want desiredState
	if program := o.Set.Program(o.Key.Policy); program != nil {
		want.rule = program.Rule(record.Name)
	}
	switch {
	case want.rule == nil || want.rule.Type != engine.Generate:
		return desiredState{rule: pass.RecordedRule(&inv.Spec, record.Name), reason: removalReason(o.Set, o.Key.Policy)}, nil
	case !want.rule.Synchronize || !record.Synchronize || record.Detached:
		return want, nil
	case stored.Object == nil:
		want.reason = fate.TriggerMissing
		return want, nil
	}

	retained := engine.Retained{Fields: []byte(record.Request.Fields), Secret: inv.Secrets[record.Request.SecretKey]}
	if record.Request.SecretKey != "" && retained.Secret == nil {
		return want, errors.New("the Secret of its inventory is missing")
	}
	request, err := engine.NewRequest(engine.Input{Object: stored.Object})
	if len(retained.Fields) > 0 {
		request, err = engine.Replay(retained, stored.Object)
	}
	if err != nil {
		return want, err
	}
	task := i.runner.Engine.NewTask(ctx, o.Set, want.rule, request)
	applies, err := task.Applies()
	switch {
	case err != nil:
		return want, err
	case applies == engine.Excepted:
		want.reason = fate.Excepted
		return want, nil
	case applies == engine.Unmatched && len(retained.Fields) == 0:
		return want, errors.New("no request is recorded, so the match cannot be decided")
	case applies == engine.Unmatched:
		want.reason = fate.Unmatched
		return want, nil
	}
	generation := task.Generate()
	want.rendered, want.reason = sets.New[inventory.ID](), fate.NotRendered
	for _, object := range generation.Objects {
		want.rendered.Insert(inventory.IDOf(inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object), Rule: record.Name}))
	}
	return want, generation.Err
}
