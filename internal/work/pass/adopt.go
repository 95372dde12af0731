package pass

import (
	"context"
	"slices"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// adopt adds to the inventory the objects that were found for a step. A search
// for each trigger would take quadratic time, so it is left to retries.
func (w *run) adopt(ctx context.Context, step Step, task *engine.Task) error {
	if step.unrequested.found == nil {
		return w.takeIn(ctx, step, task.Generate())
	}
	known := inventory.Index(w.entries(step.Rule))
	found := slices.DeleteFunc(slices.Clone(step.unrequested.found), func(e inventory.Entry) bool {
		// What a pass has recorded for this trigger may be newer than the search.
		return e.Rule != step.Rule.Name || e.TriggerUID != step.Trigger.UID || known[inventory.IDOf(e)].TriggerUID == e.TriggerUID
	})
	var generation engine.Generation
	if slices.ContainsFunc(found, func(e inventory.Entry) bool { return e.Source != nil }) {
		generation = task.Generate()
	}
	changes := make([]inventory.Change, len(found))
	for i, entry := range found {
		changes[i] = takenIn(step, entry, generation)
	}
	w.inventory.Spec.Objects = inventory.Next(w.inventory.Spec.Objects, changes)
	return nil
}

// takenIn completes an entry that was made from an object's labels.
func takenIn(step Step, entry inventory.Entry, generation engine.Generation) inventory.Change {
	entry.RuleIdentity = step.Rule.Identity
	entry.Listed = entry.Source != nil && !step.Rule.Program.Key.CEL() && slices.ContainsFunc(generation.Sources, func(s engine.Source) bool {
		return s.Selector != nil && s.Ref.Kind == entry.Source.Kind && s.Ref.Namespace == entry.Source.Namespace
	})
	return inventory.Change{Entry: entry, Outcome: inventory.Unchanged}
}
