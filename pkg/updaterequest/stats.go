package updaterequest

import (
	"sync/atomic"
	"time"
)

// Stats say how dispatch is going.
type Stats struct {
	// Queued counts the triggers that wait to be stored. QueueFill is the share of
	// QueueSize or of QueueBytes that they take, whichever is more.
	Queued    int
	QueueFill float64
	// OldestQueued is when the one that has waited longest was admitted, or zero if there is none.
	OldestQueued time.Time
	// Retries counts the attempts to create an UpdateRequest after its first.
	Retries uint64
	// Refused, Delayed and Lost count the triggers that were not stored in time:
	// their request was refused, their work is tried again, or it was given up.
	Refused, Delayed, Lost uint64
	// Deferred counts those that were left to be caught up from the stored trigger.
	Deferred uint64

	// Pending and Failed count the stored triggers of all replicas.
	Pending, Failed int
	// OldestPending is when the oldest UpdateRequest with a pending trigger was
	// created, or zero if there is none.
	OldestPending time.Time
}

type counters struct {
	retries, refused, delayed, deferred, lost atomic.Uint64
}

// Stats returns the current numbers, with no API call.
func (d *Dispatcher) Stats() Stats {
	c := &d.counters
	stats := Stats{Retries: c.retries.Load(), Refused: c.refused.Load(), Delayed: c.delayed.Load(), Lost: c.lost.Load()}
	stats.Deferred = c.deferred.Load()
	stats.OldestQueued = d.queue.oldest()
	stats.Queued, stats.QueueFill = d.queue.usage()
	stats.Pending, stats.Failed, stats.OldestPending = d.backlog.totals()
	return stats
}
