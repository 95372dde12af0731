package catchup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// maxStoredRules bounds the ages in the record to about 100 KiB. A rule that is
// left out counts as made by its policy's last edit.
const maxStoredRules = 4000

// Rules maps background rules to their origins. No rule runs for a write that is older than it.
type Rules map[*engine.Rule]Origin

// Origin says when a rule was made.
type Origin struct {
	// Time is in whole seconds.
	Time time.Time
	// Version is a resource version at which the policy had the rule.
	Version string
	// InForce, if it is set, is when admission began to see the rule's triggers. It has
	// missed none since.
	InForce time.Time
}

// mayHaveMissed reports whether a rule may have missed a write that it was to run for.
func (o Origin) mayHaveMissed(w write) bool {
	if o.InForce.IsZero() {
		return o.precedes(w)
	}
	// Admission may have seen the write, and found that it did not fire the rule.
	// After another write, the stored object might say otherwise.
	return o.precedes(w) && !w.at.After(o.InForce) && !w.overwritten
}

// precedes reports whether a write is known to have come after the rule. Within
// one second only resource versions can tell.
func (o Origin) precedes(w write) bool {
	if !w.at.Equal(o.Time) {
		return w.at.After(o.Time)
	}
	order, err := resourceversion.CompareResourceVersion(w.version, o.Version)
	return err == nil && order > 0
}

// ruleAges holds the Unix time at which each background rule was made, by ruleID.
// A policy shows only when it was last edited, and not which rules that changed.
type ruleAges map[string]int64

// ruleID changes when a rule is made anew, or is edited to select other triggers.
func ruleID(rule *engine.Rule) string {
	return records.Hash(string(rule.Program.UID), rule.Name, rule.Type.String(), rule.TriggerDigest)[:12]
}

// RulesOf returns the rules that admission hands work to, each with the time of
// its policy's last edit as its origin.
func RulesOf(policies *policycache.Snapshot) Rules {
	rules := Rules{}
	for _, entry := range policies.Entries() {
		if entry.Program == nil || !entry.Program.Admission {
			continue
		}
		for _, rule := range entry.Program.Rules {
			if rule.IsBackground() {
				rules[rule] = Origin{Time: entry.Edited, Version: entry.ResourceVersion}
			}
		}
	}
	return rules
}

// apply sets the Time of each rule from its stored age, and returns the ages of just
// these rules. A rule that an edit has added was made no sooner than notBefore.
func (a ruleAges) apply(rules Rules, notBefore time.Time) ruleAges {
	next := ruleAges{}
	for rule, origin := range rules {
		id := ruleID(rule)
		made, known := a[id]
		switch {
		case known:
		case rule.Program.Generation == 1: // the time of a creation is exact
			made = origin.Time.Unix()
		default:
			made = later(origin.Time, notBefore).Unix()
		}
		origin.Time = time.Unix(made, 0)
		next[id] = made
		rules[rule] = origin
	}
	return next
}

// oldest returns at most limit ages. It prefers old rules, whose age differs most
// from that of a later edit.
func (a ruleAges) oldest(limit int) ruleAges {
	if len(a) <= limit {
		return a
	}
	ids := slices.SortedFunc(maps.Keys(a), func(x, y string) int { return cmp.Or(cmp.Compare(a[x], a[y]), cmp.Compare(x, y)) })
	kept := make(ruleAges, limit)
	for _, id := range ids[:limit] {
		kept[id] = a[id]
	}
	return kept
}
