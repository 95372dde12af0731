package background

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// leftover is an entry that nothing wants any more.
type leftover struct {
	inventory.Entry
	reason string
	// keep is for an object that outlives its rule by design. Only the entry goes.
	keep bool
}

// survey is what is left over in one inventory.
type survey struct {
	*inventory.Inventory
	leftovers []leftover
	// left names the rules that the trigger is out of altogether.
	left map[string]bool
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
	s, err := i.survey(ctx, set, key)
	if err != nil {
		return nil, err
	}
	if s.vacant {
		return []Effect{i.vacate(key)}, nil
	}
	effects, _ := i.dispose(ctx, key, s, true)
	return effects, s.undecided
}

// Prune removes those of the approved objects that are still held back.
//
// It first marks their entries, in a write that fails if the Controller has
// changed the inventory since it was read. So no repair brings them back, and a
// removal that is cut short stays recorded.
func (i *Inspector) Prune(ctx context.Context, set *engine.Set, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference, approved []engine.Ref) ([]Effect, error) {
	key, store := inventory.KeyOf(policy, trigger), i.runner.Inventories
	allowed := make(map[engine.Ref]bool, len(approved))
	for _, ref := range approved {
		allowed[ref] = true
	}
	var s *survey
	err := retry.OnError(retry.DefaultBackoff, outraced, func() (err error) {
		if s, err = i.survey(ctx, set, key); err != nil {
			return err
		}
		s.leftovers = slices.DeleteFunc(s.leftovers, func(l leftover) bool { return !allowed[engine.Ref(l.ObjectReference)] })
		if s.vacant = s.vacant && allowed[i.vacate(key).Object]; len(s.leftovers) == 0 && !s.vacant {
			return nil
		}
		s.mark()
		return store.Save(ctx, s.Inventory)
	})
	if err != nil {
		return nil, err
	}
	if s.vacant {
		return []Effect{i.vacate(key)}, nil
	}
	effects, changes := i.dispose(ctx, key, s, false)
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
		now.Spec.Objects = inventory.Next(now.Spec.Objects, slices.DeleteFunc(slices.Clone(changes), func(c inventory.Change) bool {
			entry := entries[inventory.IDOf(c.Entry)]
			return entry.State != sluicev1.EntryDeleting || entry.UID != c.UID
		}))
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

// mark records that the leftovers are to go, and drops the rules that have nothing else.
func (s *survey) mark() {
	var changes []inventory.Change
	for _, l := range s.leftovers {
		change := inventory.Change{Entry: l.Entry, Outcome: inventory.DeleteFailed}
		if change.Message = l.reason; l.keep {
			change.Outcome = inventory.Abandoned
		}
		changes = append(changes, change)
	}
	s.Spec.Objects = inventory.Next(s.Spec.Objects, changes)
	s.Spec.Rules = slices.DeleteFunc(s.Spec.Rules, func(rule sluicev1.InventoryRule) bool {
		unused := s.left[rule.Name] && !slices.ContainsFunc(s.Spec.Objects, func(e inventory.Entry) bool {
			return e.Rule == rule.Name && e.State != sluicev1.EntryDeleting
		})
		if unused {
			delete(s.Secrets, rule.Request.SecretKey)
		}
		return unused
	})
}

func (i *Inspector) dispose(ctx context.Context, key inventory.Key, s *survey, dryRun bool) (effects []Effect, changes []inventory.Change) {
	applier := apply.Applier{Cluster: i.runner.Cluster, Namespace: key.Policy.Namespace, DryRun: dryRun}
	for _, l := range s.leftovers {
		if l.keep {
			effects = append(effects, Effect{Action: ActionKeep, Rule: l.Rule, Object: engine.Ref(l.ObjectReference), Message: l.reason})
			continue
		}
		change := applier.Prune(ctx, apply.Owner{Policy: key.Policy, Rule: l.Rule, Trigger: engine.Ref(s.Spec.Trigger)}, l.Entry)
		effect := effectOf(change)
		switch effect.Action {
		case ActionPrune:
			if effect.Message = l.reason; dryRun && change.Before == nil {
				effect.Message += ", and the object is gone already"
			}
		case ActionAbandon:
			effect.Message = l.reason + ", but the object is not Sluice's to delete"
		}
		effects, changes = append(effects, effect), append(changes, change.Change)
	}
	return effects, changes
}

// survey decides from live reads alone.
func (i *Inspector) survey(ctx context.Context, set *engine.Set, key inventory.Key) (*survey, error) {
	inv, err := i.runner.Inventories.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	s := &survey{Inventory: inv, left: map[string]bool{}}
	program := set.Program(key.Policy)
	s.vacant = program == nil && inv.Spec.Policy.Name != "" && len(inv.Spec.Objects) == 0
	var stored *unstructured.Unstructured
	if program != nil && len(inv.Spec.Objects) > 0 {
		if stored, err = i.stored(ctx, engine.Ref(inv.Spec.Trigger)); err != nil {
			return nil, err
		}
	}
	unwanted := map[string]func(inventory.Entry) (leftover, bool){}
	for _, record := range inv.Spec.Rules {
		var rule *engine.Rule
		reason := "its policy no longer exists"
		if program != nil {
			rule, reason = program.Rule(record.Name), "its policy no longer has the rule"
		}
		switch {
		case rule == nil || rule.Type != engine.Generate:
			s.left[record.Name] = true
			unwanted[record.Name] = func(e inventory.Entry) (leftover, bool) {
				return leftover{Entry: e, reason: reason, keep: pass.Outlives(e, record.Synchronize, record.Orphan)}, true
			}
		case rule.Synchronize && record.Synchronize && !record.Detached:
			wanted, reason, err := i.wanted(ctx, set, rule, record, inv, stored)
			if err != nil {
				s.undecided = errors.Join(s.undecided, fmt.Errorf("rule %s: %w", rule.Name, err))
				continue
			}
			s.left[record.Name] = wanted == nil
			unwanted[record.Name] = func(e inventory.Entry) (leftover, bool) {
				// The objects of an edited rule are for the Controller to abandon.
				return leftover{Entry: e, reason: reason}, e.RuleIdentity == rule.Identity && !wanted[inventory.IDOf(e)]
			}
		}
	}
	for _, entry := range inv.Spec.Objects {
		switch decide := unwanted[entry.Rule]; {
		case entry.State == sluicev1.EntryAbandoning:
		case entry.State == sluicev1.EntryDeleting:
			s.leftovers = append(s.leftovers, leftover{Entry: entry, reason: "its deletion is unfinished"})
		case decide != nil:
			if l, ok := decide(entry); ok {
				s.leftovers = append(s.leftovers, l)
			}
		}
	}
	return s, nil
}

// wanted returns what a rule renders for the stored trigger now, and why all else
// is not wanted. The map is nil if the rule does not apply.
func (i *Inspector) wanted(ctx context.Context, set *engine.Set, rule *engine.Rule, record sluicev1.InventoryRule, inv *inventory.Inventory, stored *unstructured.Unstructured) (_ map[inventory.ID]bool, reason string, _ error) {
	if stored == nil {
		return nil, "its trigger no longer exists", nil
	}
	retained := engine.Retained{Fields: []byte(record.Request.Fields), Secret: inv.Secrets[record.Request.SecretKey]}
	if record.Request.SecretKey != "" && retained.Secret == nil {
		return nil, "", errors.New("the Secret of its inventory is missing")
	}
	request, err := engine.NewRequest(engine.Input{Object: stored})
	if len(retained.Fields) > 0 {
		request, err = engine.Replay(retained, stored)
	}
	if err != nil {
		return nil, "", err
	}
	task := i.runner.Engine.NewTask(ctx, set, rule, request)
	switch applies, err := task.Applies(); {
	case err != nil:
		return nil, "", err
	case applies == engine.Excepted:
		return nil, "an exception covers its trigger", nil
	case applies == engine.Unmatched && len(retained.Fields) == 0:
		return nil, "", errors.New("no request is recorded, so the match cannot be decided")
	case applies == engine.Unmatched:
		return nil, "its trigger no longer matches", nil
	}
	generation := task.Generate()
	wanted := map[inventory.ID]bool{}
	for _, object := range generation.Objects {
		wanted[inventory.IDOf(inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object), Rule: rule.Name})] = true
	}
	return wanted, "its rule no longer renders it", generation.Err
}
