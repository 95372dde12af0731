// Package inventory records what a policy has generated for a trigger. [Next]
// is its set arithmetic, and [Store] keeps it in Inventory objects.
package inventory

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Entry is one generated object.
type Entry = sluicev1.InventoryEntry

// ID tells entries apart. The API version is no part of it: an object stays the
// same object when its rule moves to another version.
type ID struct {
	Rule, Group, Kind, Namespace, Name string
}

// IDOf returns an entry's identity.
func IDOf(e Entry) ID {
	return ID{e.Rule, schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).Group, e.Kind, e.Namespace, e.Name}
}

func (a ID) compare(b ID) int {
	return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Outcome is what became of one object in a pass.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "Created"
	Updated   Outcome = "Updated"
	Unchanged Outcome = "Unchanged"
	// Unknown is a write that got no answer, and may have happened.
	Unknown Outcome = "Unknown"
	// ApplyFailed includes an object that was rendered invalid.
	ApplyFailed  Outcome = "ApplyFailed"
	ApplySkipped Outcome = "ApplySkipped"

	// Deleted includes an object that was gone already.
	Deleted       Outcome = "Deleted"
	DeleteFailed  Outcome = "DeleteFailed"
	Abandoned     Outcome = "Abandoned"
	AbandonFailed Outcome = "AbandonFailed"
)

// Applied reports whether the object is known to be as its rule wants it.
func (o Outcome) Applied() bool { return o == Created || o == Updated || o == Unchanged }

// Change is an outcome for an entry. The entry's Message explains it.
type Change struct {
	Entry
	Outcome Outcome
}

// Next returns the entries that follow from changes, in a stable order. An
// entry leaves only by being deleted or abandoned, and joins only if its object
// may exist. Neither argument is modified.
func Next(entries []Entry, changes []Change) []Entry {
	next := Index(entries)
	for _, change := range changes {
		id := IDOf(change.Entry)
		put := func(e Entry, state sluicev1.EntryState) {
			e.State, e.Message = state, change.Message
			next[id] = e
		}
		switch change.Outcome {
		case Created, Updated, Unchanged:
			put(change.Entry, sluicev1.EntryApplied)
		case Unknown:
			put(change.Entry, sluicev1.EntryUnknown)
		case ApplyFailed, ApplySkipped:
			if before, ok := next[id]; ok {
				put(before, sluicev1.EntryFailed)
			}
		case DeleteFailed:
			put(change.Entry, sluicev1.EntryDeleting)
		case AbandonFailed:
			put(change.Entry, sluicev1.EntryAbandoning)
		case Deleted, Abandoned:
			delete(next, id)
		}
	}
	var sorted []Entry
	for _, id := range slices.SortedFunc(maps.Keys(next), ID.compare) {
		sorted = append(sorted, next[id])
	}
	return sorted
}

// Index returns entries by their identity.
func Index(entries []Entry) map[ID]Entry {
	index := make(map[ID]Entry, len(entries))
	for _, e := range entries {
		index[IDOf(e)] = e
	}
	return index
}
