package pass

import (
	"context"
	"fmt"
	"slices"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// retract disposes of all that a rule made for a trigger that has left it.
func (p *Pass) retract(ctx context.Context, step Step, e *evaluation, result *Result) error {
	switch {
	case e.err != nil:
		return e.err
	case e.applies == engine.Excepted:
		result.Skipped = e.skipped()
		return nil
	case e.applies == engine.Applicable && !step.Detached:
		result.Skipped = "the stored trigger still matches"
		return nil
	}
	// Objects that Kyverno made, or a backfill that crashed, are in no inventory.
	unproven := func(entry inventory.Entry) bool { return !fate.Rendered(entry) }
	if step.Adoption == nil && (!p.knows(step.Rule) || slices.ContainsFunc(p.entries(step.Rule), unproven)) {
		step.Adoption = &Adoption{}
	}
	var failed failures
	failed.add(p.adopt(ctx, step, e))
	failed.add(p.review(ctx, step, step.Reason, result))
	return failed.err()
}

// reviewUnmatched decides the fate of a rule's objects when a resync finds that it no longer applies.
func (p *Pass) reviewUnmatched(ctx context.Context, step Step, result *Result) error {
	switch doubtful, err := p.versionInDoubt(ctx, step); {
	case err != nil:
		return err
	case doubtful:
		return p.review(ctx, step, fate.Unmatched, result)
	case step.resync.predecessor != nil:
		step.resync = new(*step.resync)
		step.resync.predecessorOwnsAll = true
	}
	return p.review(ctx, step, step.resync.ifUnmatched, result)
}

// versionInDoubt reports whether the version that a resync has read its trigger in may be
// all that keeps the rule from applying: it is not the recorded one, or the rule selects
// the trigger's kind only in others.
func (p *Pass) versionInDoubt(ctx context.Context, step Step) (bool, error) {
	if step.converted() {
		return true, nil
	}
	resource, err := p.runner.Cluster.ResourceFor(ctx, step.Trigger.APIVersion, step.Trigger.Kind)
	if err != nil {
		return false, fmt.Errorf("finding the kind of the trigger: %w", err)
	}
	inAnyVersion := false
	for _, s := range step.Rule.Subscriptions {
		s.Subresource = ""
		if s.Selects(resource, "") {
			return false, nil
		}
		s.Version = "*"
		inAnyVersion = inAnyVersion || s.Selects(resource, "")
	}
	return inAnyVersion, nil
}

// review decides the fate of all of a rule's objects, none of which has just been rendered.
func (p *Pass) review(ctx context.Context, step Step, reason fate.Reason, result *Result) error {
	var failed failures
	for _, entry := range p.entries(step.Rule) {
		if step.Successor == "" || entry.TriggerUID != step.Successor {
			failed.add(p.decide(ctx, step, entry, reason, result))
		}
	}
	// Only a rendering says which trigger the inventory is about.
	recorded := engine.Ref(p.inventory.Spec.Trigger)
	if recorded.Kind != "" {
		step.Trigger = recorded
	}
	p.commit(step, result.Changes)

	record := recordOf(&p.inventory.Spec, step.Rule.Name)
	if failed.count == 0 && settlesPredecessor(step) {
		record.Inherited = false
	}
	switch {
	case reason == fate.RemovalPending:
	case len(p.entries(step.Rule)) > 0:
		p.putRecord(step.Rule, record, p.retained(record))
	case step.Successor != "" && step.Successor == recorded.UID: // the record is the successor's
	case step.Rule.Synchronize && len(result.Changes) == 0 && record.Name != "" && stillTriggered(step, reason):
		p.putRecord(step.Rule, record, p.retained(record)) // it may be waiting for a source
	default:
		p.dropRecord(step.Rule.Name)
	}
	return failed.err()
}

// settlesPredecessor reports whether a review leaves nothing for the rule of a replaced
// policy to decide. Only the resync of a rule that still exists consults that one.
func settlesPredecessor(step Step) bool {
	if step.resync == nil || step.Rule.Program == nil {
		return false
	}
	predecessor := step.resync.predecessor
	return predecessor == nil || predecessor.Reason != fate.RemovalPending && predecessor.Reason != fate.RemovalUnknown
}

// stillTriggered reports whether a rule that was not rendered may yet be, for the recorded trigger.
func stillTriggered(step Step, reason fate.Reason) bool {
	namesake := step.resync != nil && step.resync.namesake
	return !namesake && (reason == fate.Unchanged || reason == fate.Excepted || reason == fate.Unmatched)
}

// decide settles the fate of one object, and adds the change to a result.
func (p *Pass) decide(ctx context.Context, step Step, entry inventory.Entry, reason fate.Reason, result *Result) error {
	facts := factsOf(step, entry, reason)
	if p.listed != nil {
		return p.checkKept(ctx, facts)
	}
	change := p.Dispose(ctx, step.Trigger, facts)
	if change.Outcome != "" {
		result.Changes = append(result.Changes, change)
	}
	return change.Err
}

// factsOf gathers what a step knows of an entry.
func factsOf(step Step, entry inventory.Entry, reason fate.Reason) fate.Facts {
	facts := FactsOf(step.Rule, entry, reason)
	resync := step.resync
	switch {
	case reason == fate.RenderFailed:
	case resync != nil && resync.predecessor != nil && (facts.Moved || resync.predecessorOwnsAll):
		facts = FactsOf(resync.predecessor.Rule, entry, resync.predecessor.Reason)
	case entry.TriggerUID != step.Trigger.UID && (resync != nil && resync.namesake || foundForOneTrigger(reason)):
		facts.Reason = whyTriggerGone(step.Rule, false)
	}
	return facts
}

// foundForOneTrigger reports whether a reason to prune comes of evaluating a rule for a
// trigger. It then says nothing of the objects of an earlier trigger of the same name.
func foundForOneTrigger(reason fate.Reason) bool {
	return slices.Contains([]fate.Reason{fate.TriggerChanged, fate.TriggerLeft, fate.RuleEdited, fate.SourceGone, fate.SourceDeselected}, reason)
}

// FactsOf gathers what a rule says of an entry.
func FactsOf(rule *engine.Rule, entry inventory.Entry, reason fate.Reason) fate.Facts {
	return fate.Facts{
		Reason:      reason,
		Synchronize: rule.Synchronize,
		Orphan:      rule.Orphan,
		Moved:       rule.Identity != "" && rule.Identity != entry.RuleIdentity,
		Entry:       entry,
	}
}

// Dispose does to an entry's object what [fate.Decide] says. It leaves the inventory
// to the caller. The change has no Outcome if the entry stays as it is.
func (p *Pass) Dispose(ctx context.Context, trigger engine.Ref, facts fate.Facts) apply.Change {
	entry, holders := facts.Entry, p.runner.Holders
	change := apply.Change{Change: inventory.Change{Entry: entry}, Decision: fate.Decide(facts)}
	if change.Decision.Fate == fate.Abandon {
		change.Outcome = inventory.Abandoned
		holders.Remove(p.options.Key, entry.Rule, entry)
	}
	if !change.Decision.NeedsObject {
		return change
	}

	unlock, err := holders.Lock(ctx, entry)
	if err != nil {
		change.Err = err
		return change
	}
	defer unlock()
	sharer, err := p.findSharer(ctx, entry)
	if err != nil {
		change.Err = err
		return change
	}
	change = p.applier.Dispose(ctx, apply.Owner{Policy: p.options.Key.Policy, Rule: entry.Rule, Trigger: trigger}, facts, sharer)
	if change.Outcome != "" {
		holders.Remove(p.options.Key, entry.Rule, entry)
	}
	return change
}

// findSharer returns another owner that still renders an entry's object, or nil.
func (p *Pass) findSharer(ctx context.Context, entry inventory.Entry) (*apply.Owner, error) {
	holders := p.runner.Holders
	for _, holder := range holders.Of(entry) {
		if holder.Is(p.options.Key, entry.Rule) {
			continue
		}
		if holder.Key == p.options.Key || holders.Unsaved(holder.Key) {
			return new(ownerOf(holder)), nil
		}
		// Somebody may have pruned or deleted its inventory by hand.
		theirs, err := p.runner.Inventories.Load(ctx, holder.Key)
		if err != nil {
			return nil, err
		}
		id := inventory.IDOf(entry)
		id.Rule = holder.Rule
		if slices.ContainsFunc(theirs.Spec.Objects, func(e inventory.Entry) bool { return inventory.IDOf(e) == id && inventory.Holds(e) }) {
			return new(ownerOf(holder)), nil
		}
		holders.Remove(holder.Key, holder.Rule, entry)
	}
	return nil, nil
}
