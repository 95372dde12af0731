package resync

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// revisit asks for a resync of each of the policy's inventories that needs one.
func (s *sweep) revisit(ctx context.Context, cause pass.Cause) error {
	cause &= pass.PolicyChanged | pass.Periodic | pass.Removal | pass.Repair
	if cause == 0 {
		return nil
	}
	program := s.policy.Program
	pending := s.History.Pending(s.key, s.policy)
	var kept keptObjects
	unchecked := map[engine.Ref]triggersOfKind{}
	removalsLeft := false
	for inv := range s.Inventories.OfPolicy(s.key) {
		spec, part := &inv.Spec, inventory.IsPart(inv)
		removal := pass.MentionsRemoved(program, spec)
		removalsLeft = removalsLeft || removal
		var needed bool
		switch {
		case cause.Has(pass.Periodic) && s.Inventories.IsStray(inv):
			needed = true
		case program == nil && part: // its head speaks for it
		case program == nil && (!s.snapshot.Deleted(s.key) || spec.DefinitionUID != s.snapshot.Definition(s.key.Kind)):
			kept.policy = spec.Policy
			kept.withoutPolicy += int(spec.Count)
		case program == nil && pending:
		default:
			checked := cause.Has(pass.Periodic) || cause.Has(pass.Repair) && synchronizes(spec)
			needed = removal || checked && !part || cause.Has(pass.PolicyChanged) && pass.Outdated(program, spec)
			if removal && !part {
				kept.policy = spec.Policy
				kept.removedUnseen += s.removedUnseen(spec)
			}
		}
		switch {
		case !needed || s.claimed.Has(inventory.KeyOfObject(inv).Sum()):
		case s.checks != nil && !removal && !part:
			kind := engine.Ref{APIVersion: spec.Trigger.APIVersion, Kind: spec.Trigger.Kind}
			if unchecked[kind] == nil {
				unchecked[kind] = triggersOfKind{}
			}
			unchecked[kind][types.NamespacedName{Namespace: spec.Trigger.Namespace, Name: spec.Trigger.Name}] = spec.Trigger.UID
		default:
			if err := s.askOnce(ctx, resyncOf(spec, cause)); err != nil {
				return err
			}
		}
	}
	for kind, triggers := range unchecked {
		if err := s.checkAll(ctx, kind, triggers, cause); err != nil {
			return err
		}
	}
	s.report(ctx, kept)
	if cause.Has(pass.Periodic) && !removalsLeft {
		s.History.Forget(s.key)
	}
	return nil
}

func synchronizes(spec *sluicev1.InventorySpec) bool {
	return slices.ContainsFunc(spec.Rules, func(rule sluicev1.InventoryRule) bool { return rule.Synchronize })
}

// keptObjects counts the objects that are neither repaired nor removed.
type keptObjects struct {
	policy sluicev1.PolicyReference
	// withoutPolicy counts those whose policy does not compile, or went with its CRD.
	withoutPolicy int
	// removedUnseen counts those that stay because nobody saw what their rule last said.
	removedUnseen int
}

func (s *sweep) removedUnseen(spec *sluicev1.InventorySpec) (count int) {
	for _, entry := range spec.Objects {
		if s.policy.Program != nil && s.policy.Program.Rule(entry.Rule) != nil {
			continue
		}
		rule := pass.RecordedRule(spec, entry.Rule)
		if rule.Synchronize && !fate.OutlivesRule(entry, rule.Orphan) && s.History.Removed(s.key, s.policy, entry.Rule).Reason == fate.RemovalUnknown {
			count++
		}
	}
	return count
}

func (s *sweep) report(ctx context.Context, kept keptObjects) {
	var note string
	switch {
	case kept.withoutPolicy > 0 && s.policy.Err != nil:
		note = fmt.Sprintf("the policy does not compile, so its %d generated objects are kept as they are", kept.withoutPolicy)
	case kept.withoutPolicy > 0:
		note = fmt.Sprintf("the policy went with its CRD, so its %d generated objects are kept; apply it again, or run sluice inventory prune", kept.withoutPolicy)
	case kept.removedUnseen > 0:
		note = fmt.Sprintf("nobody saw what the policy last said before a rule was removed, so %d generated objects are kept; run sluice inventory prune to delete them", kept.removedUnseen)
	default:
		return
	}
	logr.FromContextOrDiscard(ctx).Info("Generated objects are held back", "detail", note)
	standIn := &engine.Program{Key: s.key, APIVersion: kept.policy.APIVersion, UID: kept.policy.UID}
	s.Events.PolicyError(standIn, engine.Ref{}, note)
}

// inventoryChanged deals with an inventory that reached the cache after its policy was gone through.
func (f *Finder) inventoryChanged(_, inv *sluicev1.Inventory) {
	if inv == nil || !f.started.Load() {
		return
	}
	policy, snapshot := inventory.KeyOfObject(inv).Policy, f.config.Policies.Snapshot()
	entry, _ := snapshot.Entry(policy)
	// What a pass has tried and failed at is retried with backoff, and not from here.
	failing := slices.ContainsFunc(inv.Spec.Objects, func(e inventory.Entry) bool { return e.State != sluicev1.EntryApplied })
	if !failing && (entry.Program != nil || snapshot.Deleted(policy)) && pass.Outdated(entry.Program, &inv.Spec) {
		f.config.Tracker.Resync(resyncOf(&inv.Spec, pass.PolicyChanged))
	}
}
