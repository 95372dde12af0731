package pass

import (
	"slices"
	"strings"
)

// Cause is a set of reasons for a pass that has no request. Every such pass
// brings the inventory into line with the policy as it is now.
type Cause uint8

// The causes.
const (
	// Repair renders synchronizing rules again, from what the inventory recorded.
	Repair Cause = 1 << iota
	// PolicyChanged follows the creation, an edit or the removal of the policy.
	PolicyChanged
	// Backfill also runs the rules that ask for existing triggers.
	Backfill
	// Periodic also cleans up after a trigger that is gone. With Backfill and
	// without PolicyChanged, it leaves out the patches that cannot be repeated.
	Periodic
	// Adopt first takes in the objects that carry the key's labels.
	Adopt
)

// causeNames are stored in UpdateRequests.
var causeNames = [...]string{"Repair", "PolicyChanged", "Backfill", "Periodic", "Adopt"}

// Has reports whether c includes all of other.
func (c Cause) Has(other Cause) bool { return c&other == other }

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
