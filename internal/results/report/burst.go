package report

import (
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// A report costs the API server about as much as two generated objects. In a burst of
// background work users wait for the objects, so the reports about them come afterwards.

// burstResults is how many results of background work make a burst, if they arrive between
// two flushes. By default that is 50 a second. Less leaves the API server time for both.
const burstResults = 25

// inBurst reports whether the results that have just arrived show a burst of background
// work. It is false once a quarter of the queue is taken, so that waiting drops nothing.
func (c *Collector) inBurst(arrived []*pendingResults) bool {
	worked := 0
	for _, p := range arrived {
		if p.confirmed {
			worked++
		}
	}
	return worked >= burstResults && c.pending.Load() <= int64(c.options.QueueSize/4)
}

// mayWait reports whether an object's report may wait for the end of a burst.
// Results that wait keep most of their time for retries.
func (c *Collector) mayWait(o *pendingObject, now time.Time) bool {
	for _, p := range o.queued {
		if !p.confirmed || now.Sub(p.at) >= c.options.ConfirmTimeout/4 || c.isUrgent(&p.results[0]) {
			return false
		}
	}
	return true
}

// isUrgent reports whether a delay could leave a result wrong for good. After a crash, the next
// leader restores only those of synchronizing rules, and no removals. After an edit of a
// policy, the sweeper checks once which of its results are outdated.
func (c *Collector) isUrgent(result *engine.Result) bool {
	policy := result.Rule.Program
	current := c.policies.Snapshot().All().Program(policy.Key)
	edited := current != nil && current.Generation != policy.Generation
	removes := result.Status == 0
	return !result.Rule.Synchronize || removes || edited
}
