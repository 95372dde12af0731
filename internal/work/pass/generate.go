package pass

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// runGenerate carries out the step of a generate rule.
func (p *Pass) runGenerate(ctx context.Context, step Step, result *Result) error {
	if err := p.load(ctx, step.likelyNew() && step.Adoption == nil); err != nil {
		return err
	}
	var e *evaluation
	if step.Request != nil && (step.Action != Review || step.Adoption != nil) {
		e = p.evaluate(ctx, &step)
		defer e.task.Release()
		defer func() { result.Evaluation = e.elapsed }()
	}
	if step.Action == Retract {
		return p.retract(ctx, step, e, result)
	}

	before := inventory.Index(p.entries(step.Rule))
	adoptErr := p.adopt(ctx, step, e)
	known := p.knows(step.Rule)
	var err error
	switch {
	case step.resync != nil && !known && (!step.resync.backfill || step.Action == Review):
		result.Skipped = "the rule has no object for the trigger"
	case step.Action == Review:
		err = p.review(ctx, step, step.Reason, result)
	case e.err != nil:
		err = e.err
	case e.applies == engine.Applicable:
		err = p.generate(ctx, step, e, before, result)
	case step.resync == nil || !known:
		result.Skipped = e.skipped()
	case e.applies == engine.Excepted:
		err = p.review(ctx, step, fate.Excepted, result)
	default:
		err = p.reviewUnmatched(ctx, step, result)
	}
	if adoptErr != nil {
		result.Skipped = ""
	}
	return errors.Join(adoptErr, err)
}

// generate applies what a rule renders, and decides the fate of what it no longer
// does. Before holds the rule's entries as they were stored.
func (p *Pass) generate(ctx context.Context, step Step, e *evaluation, before map[inventory.ID]inventory.Entry, result *Result) error {
	rule, generation := step.Rule, e.render()
	p.applier.RedactValues = p.applier.RedactValues || e.task.ReadSecret()
	result.Properties = generation.Properties

	var failed failures
	failed.add(generation.Err)
	awaitsSource := false
	for _, source := range generation.Sources {
		awaitsSource = awaitsSource || source.Missing
		// To a repair, a source that has gone is a reason to prune, and no fault.
		if source.Missing && (step.resync == nil || step.resync.backfill) {
			failed.add(fmt.Errorf("the source %s does not exist", source.Ref))
		}
	}

	known := inventory.Index(p.entries(rule))
	rendered := map[inventory.ID]bool{}
	for _, object := range generation.Objects {
		entry := entryFor(step, object)
		id := inventory.IDOf(entry)
		rendered[id] = true
		change := p.apply(ctx, step, object, entry, known[id])
		// An entry with no UID is a create that got no answer, and was not counted.
		stored, wasStored := before[id]
		if change.Outcome == inventory.Created || change.Outcome.Applied() && wasStored && stored.UID == "" && !change.Preexisting {
			result.Made++
		}
		failed.add(change.Err)
		result.Changes = append(result.Changes, change)
	}

	failedBefore := failed.count
	for _, entry := range p.entries(rule) {
		if rendered[inventory.IDOf(entry)] {
			continue
		}
		reason, err := p.whyNotRendered(ctx, step, entry, generation)
		if err == nil {
			err = p.decide(ctx, step, entry, reason, result)
		}
		failed.add(err)
	}
	p.commit(step, result.Changes)

	// The record of a missing source lets its arrival bring the retry forward.
	if !rule.Synchronize && !awaitsSource && len(p.entries(rule)) == 0 {
		p.dropRecord(rule.Name)
		return failed.err()
	}
	record := recordOf(&p.inventory.Spec, rule.Name)
	record.Detached, record.Sources = step.Detached, sourcesOf(generation)
	// Until all that an edit has dropped is dealt with, the record shows the edit as unfinished.
	if generation.Err == nil && failed.count == failedBefore {
		record.Digest, record.Inherited = rule.Digest, false
	}
	p.putRecord(rule, record, step.Retained)
	return failed.err()
}

// apply writes one rendered object, and takes hold of it.
func (p *Pass) apply(ctx context.Context, step Step, object engine.Generated, entry, prior inventory.Entry) apply.Change {
	desired := apply.Desired{
		Owner:      p.owner(step),
		Object:     object.Object,
		Entry:      entry,
		Prior:      prior,
		Overwrite:  step.overwrite(),
		ServerSide: step.Rule.ServerSideApply,
		Sharers:    p.sharers(entry),
		New:        prior.Name == "" && step.likelyNew(),
	}
	if p.listed != nil {
		return p.checkApply(ctx, desired)
	}
	unlock, err := p.runner.Holders.Lock(ctx, entry)
	if err != nil {
		return apply.Change{Change: inventory.Change{Entry: entry, Outcome: inventory.ApplyFailed}, Err: err}
	}
	defer unlock()
	change := p.applier.Apply(ctx, desired)
	change.Rendered = change.Digest == "" // a digest says as much
	if change.Outcome.Applied() || change.Outcome == inventory.Unknown {
		p.runner.Holders.Add(inventory.HolderOf(p.options.Key, step.Trigger, entry), entry)
	}
	return change
}

// sharers yields the other owners of an entry's object.
func (p *Pass) sharers(entry inventory.Entry) iter.Seq[apply.Owner] {
	return func(yield func(apply.Owner) bool) {
		for _, holder := range p.runner.Holders.Of(entry) {
			if !holder.Is(p.options.Key, entry.Rule) && !yield(ownerOf(holder)) {
				return
			}
		}
	}
}

func ownerOf(holder *inventory.Holder) apply.Owner {
	return apply.Owner{Policy: holder.Key.Policy, Rule: holder.Rule, Trigger: holder.Trigger()}
}

// whyNotRendered finds out why an entry's object is missing from a rendering.
func (p *Pass) whyNotRendered(ctx context.Context, step Step, entry inventory.Entry, generation engine.Generation) (fate.Reason, error) {
	switch {
	case generation.Err != nil:
		return fate.RenderFailed, nil // what is missing from a partial rendering may still be wanted
	case step.Reason != fate.NotRendered || !step.Rule.Synchronize:
		return step.Reason, nil
	case entry.Source == nil || entry.Source.Name == "": // labels do not name the source
		return fate.NotRendered, nil
	}
	source := engine.Ref(*entry.Source)
	gone, err := Gone(ctx, p.runner.Cluster, source)
	switch {
	case gone:
		return fate.SourceGone, nil
	case err == nil && deselected(source, generation):
		return fate.SourceDeselected, nil
	}
	return fate.NotRendered, err
}

// deselected reports whether a rendering listed the place of a source, and did not copy it.
func deselected(source engine.Ref, generation engine.Generation) bool {
	listed := slices.ContainsFunc(generation.Sources, func(s engine.Source) bool {
		return s.Selector != nil && s.Ref.Kind == source.Kind && (s.Ref.Namespace == "" || s.Ref.Namespace == source.Namespace)
	})
	copied := slices.ContainsFunc(generation.Objects, func(o engine.Generated) bool {
		return o.Source != nil && o.Source.Kind == source.Kind && o.Source.Namespace == source.Namespace && o.Source.Name == source.Name
	})
	return listed && !copied
}

// entryFor describes a rendered object.
func entryFor(step Step, object engine.Generated) inventory.Entry {
	entry := inventory.Entry{
		ObjectReference: apply.ReferenceTo(object.Object),
		Rule:            step.Rule.Name,
		RuleIdentity:    step.Rule.Identity,
		TriggerUID:      step.Trigger.UID,
	}
	entry.UID = ""
	if object.Source != nil {
		entry.Source, entry.Listed = new(sluicev1.ObjectReference(*object.Source)), object.Listed
	}
	return entry
}

func sourcesOf(generation engine.Generation) []sluicev1.InventorySource {
	var sources []sluicev1.InventorySource
	seen := map[sluicev1.InventorySource]bool{}
	for _, s := range generation.Sources {
		source := sluicev1.InventorySource{ObjectReference: sluicev1.ObjectReference(s.Ref)}
		if s.Selector != nil {
			source.Selector = s.Selector.String()
		}
		if !seen[source] {
			seen[source] = true
			sources = append(sources, source)
		}
	}
	return sources
}
