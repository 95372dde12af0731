// Package fate decides whether a generated object is kept, pruned or abandoned.
// The controller, sluice plan and sluice inventory prune all ask [Decide], and
// nothing else may delete a generated object.
package fate

import sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"

// Facts are all that a decision rests on.
type Facts struct {
	// Reason is why the object's rule has not just rendered it.
	Reason Reason
	// Approved says that a person has asked for objects to be removed that only a
	// confirmed change would remove otherwise.
	Approved bool

	// Synchronize and Orphan are the rule's settings. For a removed rule they are
	// what it last said.
	Synchronize, Orphan bool
	// Moved says that an edit has made the rule mean other objects: another kind,
	// name, namespace or source.
	Moved bool

	// Entry is what the inventory says of the object.
	Entry sluicev1.InventoryEntry
	// Object is what a live read says of it.
	Object Object
	// Shared says that another trigger or rule still renders it.
	Shared bool
}

// Object is the state of the object that has an entry's name.
type Object uint8

// The states of an object.
const (
	// Unread is an object that has not been read yet.
	Unread Object = iota
	// Absent is one that does not exist.
	Absent
	// Own is the very object that the rule made or adopted.
	Own
	// Overwritten is one that existed before the rule first wrote it.
	Overwritten
	// Replaced is one that somebody has put in the place of the rule's.
	Replaced
	// TakenOver is one that now has the labels of another rule.
	TakenOver
)

// Fate is what becomes of an object.
type Fate uint8

// The fates.
const (
	// Keep leaves the object in place, and in the inventory.
	Keep Fate = iota
	// Prune deletes the object if it exists, and drops it from the inventory.
	Prune
	// Abandon leaves the object in place, and drops it from the inventory.
	Abandon
)

// Labels is what becomes of the labels that tie an abandoned object to its rule.
type Labels uint8

// The ways to treat labels.
const (
	// LeaveLabels does not touch the object.
	LeaveLabels Labels = iota
	// RemoveLabels takes them off.
	RemoveLabels
	// PassLabels makes them name a trigger or rule that still renders the object.
	PassLabels
)

// Decision is a fate, and the reason for it.
type Decision struct {
	Fate   Fate
	Labels Labels
	// NeedsObject says that the decision may change once Facts has the Object and Shared.
	NeedsObject bool
	// Why completes a sentence such as "The object is deleted because".
	Why string
}

// Decide says what becomes of an object that its rule has not just rendered. In
// doubt it keeps. It never answers Prune for an object that is Unread.
func Decide(f Facts) Decision {
	wanted := wantedByRule(f)
	changesObject := wanted.Fate == Prune || wanted.Labels == RemoveLabels
	// The objects of a missing trigger are listed for as long as they exist.
	listedWhileItExists := wanted.Fate == Keep && f.Reason == TriggerMissing
	switch {
	case !changesObject && !listedWhileItExists:
		return wanted
	case f.Object == Unread:
		return Decision{Fate: Keep, NeedsObject: true, Why: wanted.Why}
	case f.Object == Absent:
		return Decision{Fate: Prune, Why: wanted.Why + ", and the object is gone already"}
	case f.Object == Replaced || f.Object == TakenOver:
		return Decision{Fate: Abandon, Why: wanted.Why + ", but the object is not Sluice's to delete"}
	case listedWhileItExists:
		return wanted
	case f.Shared:
		return Decision{Fate: Abandon, Labels: PassLabels, Why: wanted.Why + ", but another trigger or rule still renders the object"}
	case f.Object == Overwritten && wanted.Fate == Prune:
		return Decision{Fate: Abandon, Labels: RemoveLabels, Why: wanted.Why + ", but the object is not Sluice's to delete"}
	}
	return wanted
}

// wantedByRule decides as if the object were the rule's own, and nobody else's.
func wantedByRule(f Facts) Decision {
	why := f.Reason.String()
	keep := Decision{Fate: Keep, Why: why}
	leave := Decision{Fate: Abandon, Why: why}
	switch {
	case f.Reason == RenderFailed || f.Reason == RemovalPending:
		return keep
	case !Rendered(f.Entry) && f.Reason.unwanted():
		return Decision{Fate: Abandon, Why: why + ", and only its labels say that the rule made it"}
	case !Rendered(f.Entry):
		return keep
	case f.Entry.State == sluicev1.EntryAbandoning || f.Moved:
		return Decision{Fate: Abandon, Labels: RemoveLabels, Why: "an edit has made its rule mean other objects"}
	case !f.Synchronize && (f.Reason.removal() || f.Reason == TriggerGone || f.Reason == TriggerMissing):
		return leave
	case !f.Synchronize:
		return keep
	case f.Entry.State == sluicev1.EntryDeleting && f.Reason != RemovalUnknown:
		return Decision{Fate: Prune, Why: "its deletion is unfinished"}
	case f.Reason.removal() && OutlivesRule(f.Entry, f.Orphan):
		return leave
	case f.Reason.confirmed(), f.Approved && f.Reason != Unchanged:
		return Decision{Fate: Prune, Why: why}
	}
	return keep
}

// Rendered reports whether an entry's rule is known to have rendered that very
// object for the trigger. An entry without a UID is a create that got no answer.
func Rendered(entry sluicev1.InventoryEntry) bool {
	return entry.Digest != "" || entry.Rendered || entry.UID == ""
}

// OutlivesRule reports whether an object of a synchronizing rule stays when the
// rule is removed. Orphans do, and so do all copies but those of a cloneList.
func OutlivesRule(entry sluicev1.InventoryEntry, orphan bool) bool {
	return orphan || entry.Source != nil && !entry.Listed
}
