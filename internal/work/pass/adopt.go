package pass

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// adopt adds to the inventory the objects that carry a step's labels, and that its
// rule is known to have rendered for the trigger: because it renders them now, or
// because Sluice wrote them. The evaluation is nil if there is no trigger.
func (p *Pass) adopt(ctx context.Context, step Step, e *evaluation) error {
	// While a removal is pending, nothing says what the rule meant, and an entry made now
	// would look like one from before an edit. The policy is searched again afterwards.
	if step.Adoption == nil || step.Reason == fate.RemovalPending {
		return nil
	}
	var failed failures
	found := step.Adoption.Found
	if found == nil {
		var err error
		found, err = p.search(ctx, step, e)
		failed.add(err)
	}
	known := inventory.Index(p.entries(step.Rule))
	found = slices.DeleteFunc(slices.Clone(found), func(f apply.Found) bool {
		// What a pass has recorded for this trigger may be newer than the search.
		entry, recorded := known[inventory.IDOf(f.Entry)]
		settled := recorded && entry.UID != "" && entry.TriggerUID == f.Entry.TriggerUID && fate.Rendered(entry)
		return settled || f.Entry.Rule != step.Rule.Name || f.Entry.TriggerUID != step.Trigger.UID
	})

	rendered := map[inventory.ID]inventory.Entry{}
	if e != nil && len(found) > 0 {
		for _, object := range e.render().Objects {
			entry := entryFor(step, object)
			rendered[inventory.IDOf(entry)] = entry
		}
	}
	failed.add(e.slotErr())
	var changes []apply.Change
	for _, f := range found {
		entry, isRendered := rendered[inventory.IDOf(f.Entry)]
		switch {
		case isRendered:
			entry.UID, entry.Preexisting = f.Entry.UID, f.Entry.Preexisting
		case f.Written:
			entry = f.Entry
			entry.RuleIdentity, entry.Listed = step.Rule.Identity, entry.Source != nil && step.Rule.CopiesLists
		default:
			continue
		}
		entry.Rendered = true
		if f.Mislabelled {
			failed.add(p.relabel(ctx, step, entry))
		}
		p.runner.Holders.Add(inventory.HolderOf(p.options.Key, step.Trigger, entry), entry)
		changes = append(changes, apply.Change{Change: inventory.Change{Entry: entry, Outcome: inventory.Unchanged}})
	}
	if len(changes) > 0 {
		p.commit(step, changes)
	}
	return failed.err()
}

func (p *Pass) relabel(ctx context.Context, step Step, entry inventory.Entry) error {
	err := p.applier.Relabel(ctx, p.owner(step), entry)
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("%s: %w", engine.Ref(entry.ObjectReference), err)
}

// search finds the objects that carry a step's labels. It looks among the kinds
// that the rule renders now, those that it has made, and those that it names.
func (p *Pass) search(ctx context.Context, step Step, e *evaluation) ([]apply.Found, error) {
	if step.Trigger.UID == "" {
		return nil, nil // the labels of such triggers are all alike
	}
	var examples []engine.Ref
	for _, entry := range p.entries(step.Rule) {
		examples = append(examples, engine.Ref(entry.ObjectReference))
	}
	if e != nil {
		for _, object := range e.render().Objects { // even a partial rendering says which kinds to search
			examples = append(examples, engine.Ref(apply.ReferenceTo(object.Object)))
		}
	}
	for _, kind := range step.Rule.Generates {
		kind.Namespace = p.options.Key.Policy.Namespace
		examples = append(examples, kind)
	}

	var all []apply.Found
	searched := map[schema.GroupKind]bool{}
	for _, example := range examples {
		kind := example.GroupVersionKind().GroupKind()
		if searched[kind] {
			continue
		}
		searched[kind] = true
		found, err := p.applier.Find(ctx, p.owner(step), example, step.Adoption.Since)
		// A rule can work without the right to list, and a kind that is not served has no objects.
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return all, fmt.Errorf("searching for the %s objects of an earlier attempt: %w", example.Kind, err)
		}
		all = append(all, found...)
	}
	return all, nil
}
