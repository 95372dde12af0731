package catchup

import (
	"cmp"
	"maps"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// Coverage says which policies the API server sends requests for.
type Coverage struct {
	// Programs holds the policies that have a webhook, each with the time since which
	// it has had one. It is nil until the leader has first tried to register them.
	Programs map[*engine.Program]time.Time
	// Incomplete says that registering failed, for some policies or for all.
	Incomplete bool
	// Suspended says that an administrator has switched the validating webhooks off.
	Suspended bool
	// Restorations counts the times that those webhooks were restored after somebody
	// else had changed or deleted them.
	Restorations int
}

// gaps are periods in which requests may have been admitted without their work
// being stored. Each is kept as the time when it was last seen, until the checkpoint
// has passed that.
type gaps struct {
	// all is the last gap that affects every policy, or zero if there is none.
	all time.Time
	// policies holds the last gap of each policy that had no webhook.
	policies map[engine.Key]time.Time

	// newRules holds, by ruleID, the rules that may have missed the triggers written
	// just after them. Each has the time when it came into force, which is zero until then.
	newRules map[string]time.Time

	// resync says that a gap has ended, and synchronized objects have yet to be checked.
	resync bool

	// afterEarlierLeader says that an earlier leader left a checkpoint, so the time since then is a gap.
	afterEarlierLeader bool
	// epoch and restorations are as they were at the last reconcile.
	epoch        string
	restorations int
}

// webhookDelay is how long API servers may take to call a webhook that has been stored.
const webhookDelay = 500 * time.Millisecond

// await opens the gap between the making of each new rule and its coming into force.
func (g *gaps) await(before, now ruleAges) {
	next := map[string]time.Time{}
	for id := range now {
		inForce, open := g.newRules[id]
		if _, known := before[id]; open || !known {
			next[id] = inForce
		}
	}
	g.newRules = next
}

// observeNewRules reports whether a new rule has come into force.
func (g *gaps) observeNewRules(now time.Time, coverage Coverage, rules Rules) (found bool) {
	if len(g.newRules) == 0 {
		return false
	}
	for rule := range rules {
		id := ruleID(rule)
		inForce, open := g.newRules[id]
		if since, covered := coverage.Programs[rule.Program]; open && inForce.IsZero() && covered {
			g.newRules[id] = later(now, since.Add(webhookDelay))
			found = true
		}
	}
	return found
}

// observe notes the gaps that the webhooks and replicas show, and reports whether
// there is a new one to scan.
func (g *gaps) observe(now time.Time, coverage Coverage, epoch string, rules Rules) bool {
	first := g.policies == nil
	if first {
		g.policies = map[engine.Key]time.Time{}
	}
	if coverage.Incomplete {
		for rule := range rules {
			if _, covered := coverage.Programs[rule.Program]; !covered {
				g.policies[rule.Program.Key] = now
			}
		}
	}
	found := epoch != g.epoch || coverage.Restorations != g.restorations
	// A new leader checks all synchronized objects anyway.
	g.resync = g.resync || found && !first || coverage.Restorations != g.restorations
	if first {
		found = g.afterEarlierLeader || coverage.Restorations > 0
	}
	g.epoch, g.restorations = epoch, coverage.Restorations
	if found {
		g.all = now
	}
	return g.observeNewRules(now, coverage, rules) || found
}

// affected returns the rules that may have missed triggers.
func (g *gaps) affected(rules Rules) Rules {
	if !g.all.IsZero() {
		return rules
	}
	affected := Rules{}
	for rule, origin := range rules {
		_, open := g.policies[rule.Program.Key]
		if !open && len(g.newRules) > 0 {
			origin.InForce = g.newRules[ruleID(rule)]
		}
		if open || !origin.InForce.IsZero() {
			affected[rule] = origin
		}
	}
	return affected
}

// untraceable lists the sorts of request that may have fired rules in a gap, and that no scan can find.
func (g *gaps) untraceable(rules Rules) []Missed {
	var missed []Missed
	for rule, origin := range rules {
		last := later(g.all, g.policies[rule.Program.Key]).UTC().Truncate(time.Second)
		if !origin.Time.Before(last) {
			continue
		}
		for _, s := range rule.Untraceable() {
			m := Missed{Policy: records.Policy(rule.Program), Rule: rule.Name, Time: last, Reason: "a deletion leaves nothing to find"}
			m.Trigger.Kind, m.Trigger.Subresource = cmp.Or(s.Resource, s.Kind), s.Subresource
			if s.Subresource == "" {
				m.Operation = admissionv1.Delete
			} else {
				m.Reason = "a request on the subresource " + s.Subresource + " leaves nothing to find"
			}
			missed = append(missed, m)
		}
	}
	return missed
}

// closeBefore forgets the gaps that ended by a time, and reports whether any is left.
func (g *gaps) closeBefore(checkpoint time.Time) (open bool) {
	if !g.all.After(checkpoint) {
		g.all = time.Time{}
	}
	before := len(g.policies)
	maps.DeleteFunc(g.policies, func(_ engine.Key, last time.Time) bool { return !last.After(checkpoint) })
	g.resync = g.resync || len(g.policies) < before
	open = !g.all.IsZero() || len(g.policies) > 0
	for id, inForce := range g.newRules {
		switch {
		case inForce.IsZero():
		case inForce.After(checkpoint):
			open = true
		default:
			delete(g.newRules, id)
		}
	}
	return open
}
