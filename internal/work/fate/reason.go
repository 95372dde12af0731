package fate

// Reason is why a rule has not just rendered an object that the inventory lists.
type Reason uint8

// These reasons never delete an object, unless a person approves.
const (
	// Unchanged means that the rule was not rendered, and nothing is known to have changed.
	Unchanged Reason = iota
	// RenderFailed means that the rule could not be evaluated or rendered in full.
	RenderFailed
	// Excepted means that an exception covers the trigger.
	Excepted
	// Unmatched means that the trigger no longer matches, with no change of its own
	// to account for that. The labels of its namespace may have changed.
	Unmatched
	// NotRendered means that the rule renders other objects, though neither it nor
	// the trigger is known to have changed. Data that it looks up may have.
	NotRendered
	// TriggerMissing means that the trigger is gone, and only the request for its
	// deletion could have said whether its objects go too.
	TriggerMissing
	// RemovalPending means that the rule is gone, but its policy may still come
	// back, or what it last said is still being found out.
	RemovalPending
	// RemovalUnknown means that the rule is gone, and nobody saw what it last said.
	RemovalUnknown

	// TriggerChanged is the first of the confirmed changes. It means that the rule
	// no longer renders the object after a stored write of the trigger.
	TriggerChanged
	// TriggerLeft means that a stored write or a deletion took the trigger out of the rule.
	TriggerLeft
	// TriggerGone means that a live read found no trigger, and the rule's objects go
	// with it whoever deletes it.
	TriggerGone
	// SourceGone means that a live read found the source of a copy gone.
	SourceGone
	// SourceDeselected means that a live list no longer picks the source of a copy.
	SourceDeselected
	// RuleEdited means that the rule no longer renders the object since it was edited.
	RuleEdited
	// RuleRemoved means that the policy no longer has the rule.
	RuleRemoved
	// PolicyRemoved means that the policy was deleted, and did not come back.
	PolicyRemoved
)

var reasonTexts = [...]string{
	Unchanged:        "nothing is known to have changed",
	RenderFailed:     "its rule cannot be evaluated",
	Excepted:         "an exception covers its trigger",
	Unmatched:        "its trigger no longer matches",
	NotRendered:      "its rule no longer renders it",
	TriggerMissing:   "its trigger no longer exists",
	RemovalPending:   "its rule has only just been removed",
	RemovalUnknown:   "its rule was removed unseen",
	TriggerChanged:   "its rule no longer renders it for the changed trigger",
	TriggerLeft:      "its trigger has left the rule",
	TriggerGone:      "its trigger no longer exists",
	SourceGone:       "its source no longer exists",
	SourceDeselected: "its source is no longer selected",
	RuleEdited:       "its edited rule no longer renders it",
	RuleRemoved:      "its policy no longer has the rule",
	PolicyRemoved:    "its policy no longer exists",
}

func (r Reason) String() string { return reasonTexts[r] }

// confirmed reports whether a change is known for which a synchronizing rule prunes.
func (r Reason) confirmed() bool { return r >= TriggerChanged }

// removal reports whether the rule is gone for good.
func (r Reason) removal() bool { return r == RuleRemoved || r == PolicyRemoved || r == RemovalUnknown }

// unwanted reports whether the rule is known not to render the object any more.
func (r Reason) unwanted() bool {
	return r.confirmed() || r == NotRendered || r == TriggerMissing || r == RemovalUnknown
}
