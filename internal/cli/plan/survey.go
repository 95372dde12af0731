package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// survey is what is left over in one inventory.
type survey struct {
	pass      *pass.Pass
	inventory *inventory.Inventory
	// leftovers are the entries that would not be kept, once a person approves.
	leftovers []fate.Facts
	// ended names the rules that the trigger is out of altogether.
	ended sets.Set[string]
	// undecided holds the errors of rules that could not be evaluated. Their objects stay.
	undecided error
	// vacant says that the inventory is itself left over: it has no policy, and lists no object.
	vacant bool
}

// HeldBack says what Prune would do with the objects that a policy made for a
// trigger, and that the Controller does not remove, for want of a confirmed
// change. Set holds the stored policy, unless a live read found none.
func (i *Inspector) HeldBack(ctx context.Context, set *engine.Set, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference) ([]Effect, error) {
	key := inventory.KeyOf(policy, trigger)
	s, err := i.survey(ctx, pass.Options{Key: key, Set: set, DryRun: true})
	if err != nil {
		return nil, err
	}
	if s.vacant {
		return []Effect{i.vacate(key)}, nil
	}
	effects, _ := s.dispose(ctx)
	return effects, s.undecided
}

// Prune removes those of the approved objects that are still held back.
//
// It first marks their entries, in a write that fails if the Controller has
// changed the inventory since it was read. So no repair brings them back, and a
// removal that is cut short stays recorded.
func (i *Inspector) Prune(ctx context.Context, set *engine.Set, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference, approved []engine.Ref) ([]Effect, error) {
	key, store := inventory.KeyOf(policy, trigger), i.runner.Inventories
	allowed := sets.New(approved...)
	var s *survey
	err := retry.OnError(retry.DefaultBackoff, outraced, func() (err error) {
		if s, err = i.survey(ctx, pass.Options{Key: key, Set: set}); err != nil {
			return err
		}
		s.leftovers = slices.DeleteFunc(s.leftovers, func(f fate.Facts) bool { return !allowed.Has(engine.Ref(f.Entry.ObjectReference)) })
		s.vacant = s.vacant && allowed.Has(i.vacate(key).Object)
		if len(s.leftovers) == 0 && !s.vacant {
			return nil
		}
		s.mark()
		return store.Save(ctx, s.inventory)
	})
	if err != nil {
		return nil, err
	}
	if s.vacant {
		return []Effect{i.vacate(key)}, nil
	}
	effects, changes := s.dispose(ctx)
	if len(changes) == 0 {
		return effects, s.undecided
	}
	err = retry.OnError(retry.DefaultBackoff, outraced, func() error {
		now, err := store.Load(ctx, key)
		if err != nil {
			return err
		}
		// An entry that the Controller has dealt with meanwhile is its business.
		entries := inventory.Index(now.Spec.Objects)
		stillMarked := slices.DeleteFunc(slices.Clone(changes), func(c inventory.Change) bool {
			entry, exists := entries[inventory.IDOf(c.Entry)]
			return !exists || inventory.Holds(entry) || entry.UID != c.UID
		})
		now.Spec.Objects = inventory.Next(now.Spec.Objects, stillMarked)
		return store.Save(ctx, now)
	})
	return effects, errors.Join(s.undecided, err)
}

// vacate is the removal of a key's vacant inventory.
func (i *Inspector) vacate(key inventory.Key) Effect {
	return Effect{Action: ActionPrune, Message: "its policy no longer exists, and it lists no object", Object: engine.Ref{
		APIVersion: sluicev1.SchemeGroupVersion.String(), Kind: sluicev1.InventoryKind, Namespace: i.namespace, Name: key.ObjectName(),
	}}
}

func outraced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// ifOwn decides as if an entry's object were the rule's own, and nobody else's.
func ifOwn(facts fate.Facts) fate.Decision {
	facts.Object = fate.Own
	return fate.Decide(facts)
}

// mark records what is to become of the leftovers, and drops the rules that have nothing else.
func (s *survey) mark() {
	var changes []inventory.Change
	for _, facts := range s.leftovers {
		decision := ifOwn(facts)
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
	if s.vacant {
		spec.Patches = nil
	}
	spec.Rules = slices.DeleteFunc(spec.Rules, func(rule sluicev1.InventoryRule) bool {
		held := func(e inventory.Entry) bool { return e.Rule == rule.Name && inventory.Holds(e) }
		unused := s.ended.Has(rule.Name) && !slices.ContainsFunc(spec.Objects, held)
		if unused {
			delete(s.inventory.Secrets, rule.Request.SecretKey)
		}
		return unused
	})
}

// dispose carries out the fate of each leftover.
func (s *survey) dispose(ctx context.Context) (effects []Effect, changes []inventory.Change) {
	for _, facts := range s.leftovers {
		change := s.pass.Dispose(ctx, engine.Ref(s.inventory.Spec.Trigger), facts)
		effects = append(effects, effectOf(change))
		changes = append(changes, change.Change)
	}
	return effects, changes
}

// survey decides from live reads alone.
func (i *Inspector) survey(ctx context.Context, o pass.Options) (*survey, error) {
	p, inv, err := i.begin(ctx, o)
	if err != nil {
		return nil, err
	}
	s := &survey{pass: p, inventory: inv, ended: sets.New[string]()}
	program := o.Set.Program(o.Key.Policy)
	s.vacant = program == nil && inv.Spec.Policy.Name != "" && len(inv.Spec.Objects) == 0
	var stored pass.StoredTrigger
	if program != nil && len(inv.Spec.Objects) > 0 {
		if stored, err = pass.ReadTrigger(ctx, i.catalog, engine.Ref(inv.Spec.Trigger)); err != nil {
			return nil, err
		}
	}

	wishes := map[string]wish{}
	for _, record := range inv.Spec.Rules {
		w, err := i.wishOf(ctx, o, inv, record, stored)
		if err != nil {
			s.undecided = errors.Join(s.undecided, fmt.Errorf("rule %s: %w", record.Name, err))
			w.reason = fate.RenderFailed
		}
		wishes[record.Name] = w
		if w.rendered == nil && w.reason != fate.Unchanged && w.reason != fate.RenderFailed {
			s.ended.Insert(record.Name)
		}
	}
	for _, entry := range inv.Spec.Objects {
		w, recorded := wishes[entry.Rule]
		if !recorded { // an earlier prune was cut short
			w.rule = &engine.Rule{Synchronize: true}
		}
		if w.rendered.Has(inventory.IDOf(entry)) {
			continue
		}
		facts := pass.FactsOf(w.rule, entry, w.reason)
		facts.Approved = true
		if ifOwn(facts).Fate != fate.Keep {
			s.leftovers = append(s.leftovers, facts)
		}
	}
	return s, nil
}

// wish is what a rule wants for a trigger now.
type wish struct {
	// rule is a stand-in if it has been removed.
	rule *engine.Rule
	// rendered is nil unless the rule was rendered.
	rendered sets.Set[inventory.ID]
	// reason is why it wants no other object.
	reason fate.Reason
}

func (i *Inspector) wishOf(ctx context.Context, o pass.Options, inv *inventory.Inventory, record sluicev1.InventoryRule, stored pass.StoredTrigger) (wish, error) {
	var w wish
	if program := o.Set.Program(o.Key.Policy); program != nil {
		w.rule = program.Rule(record.Name)
	}
	switch {
	case w.rule == nil || w.rule.Type != engine.Generate:
		return wish{rule: pass.RecordedRule(&inv.Spec, record.Name), reason: whyRemoved(o.Set, o.Key.Policy)}, nil
	case !w.rule.Synchronize || !record.Synchronize || record.Detached:
		return w, nil
	case stored.Object == nil:
		w.reason = fate.TriggerMissing
		return w, nil
	}

	retained := engine.Retained{Fields: []byte(record.Request.Fields), Secret: inv.Secrets[record.Request.SecretKey]}
	if record.Request.SecretKey != "" && retained.Secret == nil {
		return w, errors.New("the Secret of its inventory is missing")
	}
	request, err := engine.NewRequest(engine.Input{Object: stored.Object})
	if len(retained.Fields) > 0 {
		request, err = engine.Replay(retained, stored.Object)
	}
	if err != nil {
		return w, err
	}
	task := i.runner.Engine.NewTask(ctx, o.Set, w.rule, request)
	applies, err := task.Applies()
	switch {
	case err != nil:
		return w, err
	case applies == engine.Excepted:
		w.reason = fate.Excepted
		return w, nil
	case applies == engine.Unmatched && len(retained.Fields) == 0:
		return w, errors.New("no request is recorded, so the match cannot be decided")
	case applies == engine.Unmatched:
		w.reason = fate.Unmatched
		return w, nil
	}
	generation := task.Generate()
	w.rendered, w.reason = sets.New[inventory.ID](), fate.NotRendered
	for _, object := range generation.Objects {
		w.rendered.Insert(inventory.IDOf(inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object), Rule: record.Name}))
	}
	return w, generation.Err
}
