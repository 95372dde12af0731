package pass

import (
	"slices"
	"strings"
)

// Cause is a set of reasons for a resync, which is work that no request asked
// for. Every resync brings an inventory into line with the policy as it is now.
type Cause uint8

// The causes.
const (
	// Repair follows a change of a synchronized object or its source, or a gap in admission.
	Repair Cause = 1 << iota
	// PolicyChanged follows the creation, an edit or the removal of the policy.
	PolicyChanged
	// Backfill also runs the rules that ask for existing triggers.
	Backfill
	// Periodic comes round whether or not anything has changed.
	Periodic
	// Adopt first adds the objects that the inventory lacks.
	Adopt
	// FirstBackfill says that this generation of the policy has not been through all
	// existing triggers yet. Only then does a backfill apply patches that append.
	FirstBackfill
	// Recheck looks once more for a policy's triggers, some time after a backfill.
	Recheck
	// Removal follows news of a removed rule: what it last said, or the end of its grace period.
	Removal
)

// causeNames are stored in UpdateRequests.
var causeNames = [...]string{"Repair", "PolicyChanged", "Backfill", "Periodic", "Adopt", "FirstBackfill", "Recheck", "Removal"}

// Has reports whether c includes any of other.
func (c Cause) Has(other Cause) bool { return c&other != 0 }

// likelyNew reports whether this generation of the policy has probably not met the trigger before.
func (c Cause) likelyNew() bool { return c.Has(Backfill) && c.Has(PolicyChanged) }

func (c Cause) String() string {
	var names []string
	for i, name := range causeNames {
		if c.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// ParseCause reads what String wrote. A name that it does not know counts as Repair.
func ParseCause(text string) (c Cause) {
	for name := range strings.SplitSeq(text, ",") {
		c |= 1 << max(slices.Index(causeNames[:], name), 0)
	}
	return c
}
