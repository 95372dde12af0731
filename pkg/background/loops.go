package background

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/work/confirm"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
)

// checkLoop reports whether a confirmed request may run, or is part of a loop.
// Stopped work stays Failed and is not tried again, so that the report lasts for
// as long as it means something. Newer holds the key's later items.
func (r *reconciler) checkLoop(result *itemResult, newer []*requests.Item) bool {
	item, trigger := result.item, result.item.Trigger
	stoppedAt := item.Status.StoppedAtGeneration
	replaced := item.Spec.Policy.UID != r.policy.UID
	if stoppedAt != 0 && (stoppedAt < r.policy.Generation || replaced) {
		item.Status.StoppedAtGeneration, item.Chain = 0, nil // the edit may have broken the loop
		return true
	}
	why := item.Status.Message
	if stoppedAt == 0 {
		why = r.loopIn(item.Chain)
		if why == "" || len(trigger.Rules) == 0 { // removals alone come to an end
			return true
		}
	}

	repeats := func(other *requests.Item) bool {
		return containsAll(other.Trigger.Rules, trigger.Rules) && containsAll(other.Trigger.Retract, trigger.Retract)
	}
	switch {
	case slices.ContainsFunc(newer, repeats):
		result.skip("newer work for the same trigger took its place")
	case len(trigger.Retract) == 0 && result.verdict == confirm.Outlived:
		result.skip("the trigger has been deleted")
	case len(trigger.Retract) == 0 && detached(trigger) && r.age(item) > r.options.GiveUpAfter:
		result.skip("given up: " + why)
	default:
		result.outcome, result.message = stopped, why
	}
	return false
}

func (r *reconciler) markStopped(ctx context.Context, result *itemResult) {
	item, status := result.item, &result.item.Status
	if status.StoppedAtGeneration == 0 {
		status.State, status.Message, status.StoppedAtGeneration = sluicev1.Failed, result.message, r.policy.Generation
		r.reporter.failure(ctx, r.policy.Program, item, nil, result.message)
	}
	item.NotBefore = time.Now().Add(r.options.RetryMax)
}

func containsAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(list, name) })
}

// loopIn says why a link must not run, or returns "".
func (r *reconciler) loopIn(link *loops.Link) string {
	var excess string
	switch {
	case link.Length() > r.options.MaxChainLength:
		excess = fmt.Sprintf("more than %d times in a row (--max-chain-length)", r.options.MaxChainLength)
	case link.Repeats() > r.options.MaxChainRepeats:
		excess = fmt.Sprintf("more than %d times over (--max-chain-repeats)", r.options.MaxChainRepeats)
	default:
		return ""
	}
	rules := clip.After(strings.Join(link.Rules(), ", "), messageBytes/2)
	return fmt.Sprintf("stopped a loop: Sluice's own writes fired %s %s. Narrow a rule's match or preconditions, or set skipBackgroundRequests: true. "+
		"An edit of this policy resumes the work, and deleting the UpdateRequest drops it", rules, excess)
}

// linkOf picks the chain that a pass continues: the shortest of its new requests',
// so that a user's edit starts the count again. A retry has no say beside them, or
// work that keeps failing would hide a loop.
func linkOf(ready []*itemResult) *loops.Link {
	var link *loops.Link
	newest := true
	for _, result := range slices.Backward(ready) {
		item := result.item
		if item.IsResync() {
			continue
		}
		if newest || item.Status.Attempts == 0 && item.Chain.Length() < link.Length() {
			link, newest = item.Chain, false
		}
	}
	return link
}
