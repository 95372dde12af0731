package background

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
)

// trackedCluster shows a tracker the writes of passes.
type trackedCluster struct {
	Cluster
	chains *loops.Tracker
}

func (c trackedCluster) Dynamic() dynamic.Interface { return c.chains.Client(c.Cluster.Dynamic()) }

// withoutLoops returns the confirmed items that may run, and stops the others.
// Stopped work stays Failed and is not tried again, so that the report lasts.
func (r *round) withoutLoops(ctx context.Context, items []*requests.Item) []*requests.Item {
	var running []*requests.Item
	for i, item := range items {
		status := &item.Status
		if status.StoppedAtGeneration != 0 && status.StoppedAtGeneration < r.policy.Generation {
			status.StoppedAtGeneration, item.Chain = 0, nil // the edit may have broken the loop
		}
		if status.StoppedAtGeneration == 0 {
			why := r.loopIn(item.Chain)
			if why == "" || len(item.Trigger.Rules) == 0 { // removals alone come to an end
				running = append(running, item)
				continue
			}
			status.State, status.Message, status.StoppedAtGeneration = sluicev1.Failed, why, r.policy.Generation
			r.report(ctx, item, why)
		}
		r.hold(item, items[i+1:])
	}
	return running
}

// hold keeps stopped work for as long as it means something.
func (r *round) hold(item *requests.Item, newer []*requests.Item) {
	trigger := item.Trigger
	repeats := func(other *requests.Item) bool {
		return containsAll(other.Trigger.Rules, trigger.Rules) && containsAll(other.Trigger.Retract, trigger.Retract)
	}
	switch {
	case slices.ContainsFunc(newer, repeats):
		r.skip(item, "newer work for the same trigger took its place")
	case len(trigger.Retract) == 0 && r.attempts[item].outlived:
		r.skip(item, "the trigger has been deleted")
	case len(trigger.Retract) == 0 && detached(trigger) && r.age(item) > r.options.GiveUpAfter:
		r.skip(item, "given up: "+item.Status.Message)
	default:
		item.NotBefore = time.Now().Add(r.options.RetryMax)
		r.queue.AddAfter(r.key, r.options.RetryMax)
		r.ledger.Settle(item)
	}
}

func containsAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(list, name) })
}

// loopPrefix begins the message of stopped work.
const loopPrefix = "stopped a loop: "

// loopIn says why a link must not run, or returns "".
func (r *round) loopIn(link *loops.Link) string {
	var excess string
	switch {
	case link.Length() > r.options.MaxChainLength:
		excess = fmt.Sprintf("more than %d times in a row (--max-chain-length)", r.options.MaxChainLength)
	case link.Repeats() > r.options.MaxChainRepeats:
		excess = fmt.Sprintf("more than %d times over (--max-chain-repeats)", r.options.MaxChainRepeats)
	default:
		return ""
	}
	return fmt.Sprintf(loopPrefix+"Sluice's own writes fired %s %s. Narrow a rule's match or preconditions, or set skipBackgroundRequests: true. "+
		"An edit of this policy resumes the work, and deleting the UpdateRequest drops it",
		records.Clip(strings.Join(link.Rules(), ", "), messageBytes/2), excess)
}

// causeOf picks the chain that a pass over items continues: the shortest of the
// new ones, so that a user's edit starts the count again. A retry has no say
// beside them, or work that keeps failing would hide a loop.
func causeOf(items []*requests.Item) *loops.Link {
	cause := items[len(items)-1].Chain
	for _, item := range items {
		if item.Status.Attempts == 0 && item.Chain.Length() < cause.Length() {
			cause = item.Chain
		}
	}
	return cause
}
