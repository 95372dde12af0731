package pass

import (
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// generate applies what a rule renders, and disposes of what it no longer does.
func (w *run) generate(ctx context.Context, step Step, task *engine.Task, result *StepResult) {
	rule, owner := step.Rule, w.owner(step)
	start := time.Now()
	generation := task.Generate()
	w.applier.RedactValues = w.applier.RedactValues || task.ReadSecret()
	result.Evaluation += time.Since(start)
	result.Properties = generation.Properties

	var failed failures
	failed.add(generation.Err)
	for _, source := range generation.Sources {
		// To a repair, a source that has gone is a reason to prune, and no fault.
		if source.Missing && (step.unrequested == nil || step.unrequested.backfill) {
			failed.add(fmt.Errorf("the source %s does not exist", source.Ref))
		}
	}
	prior := inventory.Index(w.entries(rule))
	if w.Adopt {
		failed.add(w.takeIn(ctx, step, generation))
	}
	known := inventory.Index(w.entries(rule))
	wanted := map[inventory.ID]bool{}
	for _, object := range generation.Objects {
		entry := entryFor(step, object)
		id := inventory.IDOf(entry)
		wanted[id] = true
		before, exists := known[id]
		change := w.applier.Apply(ctx, apply.Desired{
			Owner: owner, Object: object.Object, Entry: entry, Prior: before,
			Overwrite: step.overwrite(), ServerSide: rule.ServerSideApply,
			New: !exists && step.likelyNew(),
		})
		// An entry with no UID is a create that got no answer, and was not counted.
		recorded, wasRecorded := prior[id]
		if change.Outcome == inventory.Created || change.Outcome.Applied() && wasRecorded && recorded.UID == "" && !change.Preexisting {
			result.Made++
		}
		result.Changes = append(result.Changes, change)
	}

	// What is missing from a partial rendering may still be wanted.
	digest := recordOf(&w.inventory.Spec, rule.Name).Digest
	if before := failed.count; generation.Err == nil {
		for _, entry := range w.entries(rule) {
			if !wanted[inventory.IDOf(entry)] {
				failed.add(w.dispose(ctx, step, entry, generation, result))
			}
		}
		if failed.count == before {
			digest = rule.Digest
		}
	}
	w.commit(step, result, &failed)
	// The record of a missing source lets its arrival hurry the retry.
	awaitsSource := slices.ContainsFunc(generation.Sources, func(s engine.Source) bool { return s.Missing })
	if !rule.Synchronize && !awaitsSource && len(w.entries(rule)) == 0 {
		w.record(step, nil)
		return
	}
	w.record(step, &sluicev1.InventoryRule{
		Name: rule.Name, Synchronize: rule.Synchronize, Orphan: rule.Orphan, Detached: step.Detached, Sources: sourcesOf(generation),
		Digest: digest,
	})
}

// overwrite says which existing objects the step brings up to date.
func (s Step) overwrite() apply.Overwrite {
	switch {
	case s.Rule.NeedsRequester && s.unrequested != nil && len(s.Retained.Fields) == 0:
		return apply.OverwriteNone // what was rendered for a user beats what is rendered for nobody
	case s.Rule.Program.Key.CEL():
		return apply.OverwriteOwn
	case s.Rule.Synchronize:
		return apply.OverwriteAny
	}
	return apply.OverwriteNone
}

// likelyNew reports whether the objects that the inventory lacks probably do not exist.
func (s Step) likelyNew() bool {
	if s.unrequested != nil {
		return s.unrequested.first
	}
	return s.Request.Attributes().Operation == admissionv1.Create
}

// dispose decides what happens to an object that its rule no longer renders.
func (w *run) dispose(ctx context.Context, step Step, entry inventory.Entry, generation engine.Generation, result *StepResult) error {
	switch {
	case entry.State == sluicev1.EntryAbandoning || entry.RuleIdentity != step.Rule.Identity:
		result.Changes = append(result.Changes, w.applier.Abandon(ctx, w.owner(step), entry))
		return nil
	case !step.Rule.Synchronize:
		return nil
	case entry.State == sluicev1.EntryDeleting:
	case !step.Prune:
		if entry.Source == nil || entry.Source.Name == "" { // labels do not name the source
			return nil
		}
		if gone, err := w.gone(ctx, engine.Ref(*entry.Source)); !gone {
			return err
		}
	default:
		if stays, err := w.deselected(ctx, entry, generation); stays || err != nil {
			return err
		}
	}
	result.Changes = append(result.Changes, w.applier.Prune(ctx, w.owner(step), entry))
	return nil
}

// deselected reports whether a copy's source still exists, and has merely
// stopped fitting the selector. That is no reason to delete the copy.
func (w *run) deselected(ctx context.Context, entry inventory.Entry, generation engine.Generation) (bool, error) {
	if !entry.Listed || entry.Source == nil {
		return false, nil
	}
	source := engine.Ref(*entry.Source)
	source.Name = entry.Name // also if the entry was taken in, and does not name it
	stillListed := slices.ContainsFunc(generation.Sources, func(s engine.Source) bool {
		return s.Selector != nil && s.Ref.Kind == source.Kind && s.Ref.Namespace == source.Namespace
	})
	copiedElsewhere := slices.ContainsFunc(generation.Objects, func(o engine.Generated) bool {
		return o.Source != nil && sameObject(*o.Source, source)
	})
	if !stillListed || copiedElsewhere {
		return false, nil
	}
	_, err := w.Cluster.Get(ctx, source)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reading the source %s: %w", source, err)
	}
	return err == nil, nil
}

// retract prunes all that a rule made for a trigger that has left it.
func (w *run) retract(ctx context.Context, step Step, task *engine.Task, result *StepResult) {
	var failed failures
	recorded := slices.ContainsFunc(w.inventory.Spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == step.Rule.Name })
	if w.Adopt || !recorded {
		failed.add(w.takeIn(ctx, step, task.Generate())) // even a partial rendering says which kinds to search
	}
	for _, entry := range w.entries(step.Rule) {
		switch {
		case step.Successor != "" && entry.TriggerUID == step.Successor:
		case entry.State == sluicev1.EntryAbandoning || entry.RuleIdentity != step.Rule.Identity:
			result.Changes = append(result.Changes, w.applier.Abandon(ctx, w.owner(step), entry))
		default:
			result.Changes = append(result.Changes, w.applier.Prune(ctx, w.owner(step), entry))
		}
	}
	inherited := step.Successor != "" && w.inventory.Spec.Trigger.UID == step.Successor
	w.commit(step, result, &failed)
	if len(w.entries(step.Rule)) == 0 && !inherited {
		w.record(step, nil)
	}
}

// takeIn adds the objects that carry a step's labels to the inventory. It
// searches the kinds that the rule renders now, and those that it has made.
func (w *run) takeIn(ctx context.Context, step Step, generation engine.Generation) error {
	if step.Trigger.UID == "" {
		return nil // the labels of such triggers are all alike
	}
	entries := w.entries(step.Rule)
	known := inventory.Index(entries)
	for _, object := range generation.Objects {
		entries = append(entries, inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object)})
	}
	for _, kind := range step.Rule.Generates { // in case it could not be rendered
		kind.Namespace = w.Key.Policy.Namespace
		entries = append(entries, inventory.Entry{ObjectReference: sluicev1.ObjectReference(kind)})
	}
	searched := map[schema.GroupKind]bool{}
	var changes []inventory.Change
	for _, example := range entries {
		ref := engine.Ref(example.ObjectReference)
		if searched[ref.GroupVersionKind().GroupKind()] {
			continue
		}
		searched[ref.GroupVersionKind().GroupKind()] = true
		found, err := w.applier.Find(ctx, w.owner(step), ref)
		// A rule can work without the right to list, and a kind that is not served has no objects.
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return fmt.Errorf("searching for the %s objects of an earlier attempt: %w", ref.Kind, err)
		}
		for _, entry := range found {
			if known[inventory.IDOf(entry)].UID != entry.UID {
				changes = append(changes, takenIn(step, entry, generation))
			}
		}
	}
	w.inventory.Spec.Objects = inventory.Next(w.inventory.Spec.Objects, changes)
	return nil
}

// commit enters a step's changes in the inventory.
func (w *run) commit(step Step, result *StepResult, failed *failures) {
	changes := make([]inventory.Change, len(result.Changes))
	for i, change := range result.Changes {
		changes[i] = change.Change
		failed.add(change.Err)
	}
	spec := &w.inventory.Spec
	spec.Objects = inventory.Next(spec.Objects, changes)
	if step.Rule.Program != nil {
		spec.Policy, spec.DefinitionUID = records.Policy(step.Rule.Program), w.Definition
	}
	if step.Successor == "" || spec.Trigger.UID != step.Successor {
		spec.Trigger = sluicev1.ObjectReference(step.Trigger)
	}
	result.Err = failed.err()
}

func (w *run) owner(step Step) apply.Owner {
	return apply.Owner{Policy: w.Key.Policy, Rule: step.Rule.Name, Trigger: step.Trigger}
}

// entries returns a copy of a rule's entries.
func (w *run) entries(rule *engine.Rule) []inventory.Entry {
	return slices.DeleteFunc(slices.Clone(w.inventory.Spec.Objects), func(e inventory.Entry) bool { return e.Rule != rule.Name })
}

func entryFor(step Step, object engine.Generated) inventory.Entry {
	entry := inventory.Entry{
		ObjectReference: apply.ReferenceTo(object.Object),
		Rule:            step.Rule.Name, RuleIdentity: step.Rule.Identity, TriggerUID: step.Trigger.UID,
	}
	entry.UID = ""
	if object.Source != nil {
		source := sluicev1.ObjectReference(*object.Source)
		entry.Source, entry.Listed = &source, object.Listed
	}
	return entry
}

func sameObject(a, b engine.Ref) bool {
	return a.Kind == b.Kind && a.Namespace == b.Namespace && a.Name == b.Name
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
			seen[source], sources = true, append(sources, source)
		}
	}
	return sources
}
