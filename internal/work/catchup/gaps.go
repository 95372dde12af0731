package catchup

import (
	"maps"
	"time"

	"sluice.dev/sluice/internal/server/webhookconfig"
	"sluice.dev/sluice/pkg/engine"
)

// gaps holds the times at which admission was last known not to be intact, until
// the checkpoint has passed them.
type gaps struct {
	// all is for every policy, and zero if there is no such gap.
	all time.Time
	// policies is for those that had no webhook.
	policies map[engine.Key]time.Time

	// inherited says that an earlier leader left a checkpoint, so the time since then is a gap.
	inherited bool
	// epoch and restorations are as they were at the last look.
	epoch        string
	restorations int
}

// observe notes the gaps that the webhooks and replicas show, and reports whether
// there is a new one for all policies.
func (g *gaps) observe(now time.Time, coverage *webhookconfig.Coverage, epoch string, rules Rules) bool {
	first := g.policies == nil
	if first {
		g.policies = map[engine.Key]time.Time{}
	}
	if len(coverage.Refused) > 0 || coverage.Err != nil {
		for rule := range rules {
			if _, covered := coverage.Since[rule.Program]; !covered {
				g.policies[rule.Program.Key] = now
			}
		}
	}
	found := epoch != g.epoch || coverage.Restorations != g.restorations
	if first {
		found = g.inherited || coverage.Restorations > 0
	}
	g.epoch, g.restorations = epoch, coverage.Restorations
	if found {
		g.all = now
	}
	return found
}

// affected returns the rules that may have missed triggers.
func (g *gaps) affected(rules Rules) Rules {
	if !g.all.IsZero() {
		return rules
	}
	affected := Rules{}
	for rule, origin := range rules {
		if _, open := g.policies[rule.Program.Key]; open {
			affected[rule] = origin
		}
	}
	return affected
}

// closeBefore forgets the gaps that ended by a time, and reports whether any is left.
func (g *gaps) closeBefore(checkpoint time.Time) (open bool) {
	if !g.all.After(checkpoint) {
		g.all = time.Time{}
	}
	maps.DeleteFunc(g.policies, func(_ engine.Key, last time.Time) bool { return !last.After(checkpoint) })
	return !g.all.IsZero() || len(g.policies) > 0
}
