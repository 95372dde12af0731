package background

import (
	"errors"
	"time"

	"sluice.dev/sluice/internal/backoff"
)

// Options configure a Controller. Start from DefaultOptions.
type Options struct {
	// Namespace is where UpdateRequests and Inventories are stored.
	Namespace string
	// Workers is the number of triggers whose requests are worked on at once. Three
	// quarters as many again are resynced.
	Workers int
	// PassTimeout bounds one attempt at a trigger's work. The next one goes on from there.
	PassTimeout time.Duration

	// ConfirmTimeout is how long after admission a write may still be stored.
	ConfirmTimeout time.Duration
	// ConfirmInitial and ConfirmMax bound the waits between looks for that write.
	ConfirmInitial, ConfirmMax time.Duration
	// RetryInitial and RetryMax bound the waits between attempts at failed work.
	RetryInitial, RetryMax time.Duration
	// GiveUpAfter ends the retries of work whose trigger was deleted or never
	// stored. Removing a trigger's objects is never given up.
	GiveUpAfter time.Duration
	// HealthInterval is how often failures are summed up in conditions, and what they lack is looked for.
	HealthInterval time.Duration
	// HealthDelay is how long a policy's work must fail before its condition says so.
	HealthDelay time.Duration
	// HealthGrace is how long a new leader leaves the last one's conditions, while it finds the failures again.
	HealthGrace time.Duration
	// MaxChainLength is how many times in a row Sluice's own writes may fire rules.
	MaxChainLength int
	// MaxChainRepeats is how often rules may fire repeatedly in all branches of one chain.
	MaxChainRepeats int

	// Interval is the time between periodic passes.
	Interval time.Duration
	// SweepWorkers is the number of policies whose triggers are listed at once,
	// and SweepBacklog that of one policy's listed triggers that may wait for a worker.
	SweepWorkers, SweepBacklog int
	// BackfillRecheck is how long after a policy's backfill its triggers are listed
	// again, for those that were written before its webhook was in force.
	BackfillRecheck time.Duration

	// RemovalGrace is how long a deleted policy has to come back, before its objects are removed and its work is dropped.
	RemovalGrace time.Duration

	// RepairDelay is the time from a change of a synchronized object or its source to the repair.
	RepairDelay time.Duration
	// MaxSourceWatches bounds the sources and selectors that are watched.
	MaxSourceWatches int

	// StatusDelay is how long the state of an unfinished UpdateRequest waits for more changes.
	StatusDelay time.Duration
	// Retention is how long a finished UpdateRequest is kept.
	Retention time.Duration
}

// DefaultOptions returns the defaults.
func DefaultOptions() Options {
	return Options{
		Namespace: "sluice",
		// A worker mostly waits for the API server, and has one call in flight.
		Workers: 16,
		// Enough for a rule that writes to each of ten thousand namespaces.
		PassTimeout: 5 * time.Minute,
		// The API server gives a write 34 s, and a deletecollection 60 s.
		ConfirmTimeout: 65 * time.Second,
		// About the time of one etcd commit.
		ConfirmInitial: 2 * time.Millisecond,
		ConfirmMax:     5 * time.Second,
		RetryInitial:   200 * time.Millisecond,
		// What no probe can see, such as a raised quota, takes effect within a minute.
		RetryMax:    time.Minute,
		GiveUpAfter: time.Hour,
		// Watches see most drift at once, and a pass lists every generated object.
		Interval:     time.Hour,
		SweepWorkers: 4,
		// Enough to keep the workers busy while the next page is read.
		SweepBacklog: 256,
		// Several times what a policy takes to become Ready.
		BackfillRecheck: 10 * time.Second,
		// Enough for kubectl replace --force, or a GitOps tool's delete and create.
		RemovalGrace:   10 * time.Second,
		HealthInterval: time.Second,
		HealthDelay:    10 * time.Second,
		HealthGrace:    30 * time.Second,
		// Real chains have a handful of links. A loop gets this far in seconds.
		MaxChainLength:  100,
		MaxChainRepeats: 1000,
		StatusDelay:     time.Second,
		// Another tool's delete and re-create settles in this time.
		RepairDelay: time.Second,
		// A few for each policy is usual. Each costs the API server an open request.
		MaxSourceWatches: 1000,
		// Long enough to be seen with kubectl get.
		Retention: 30 * time.Second,
	}
}

// backoff gives the waits between attempts at failed work.
func (o Options) backoff() backoff.Exponential {
	return backoff.Exponential{Initial: o.RetryInitial, Max: o.RetryMax}
}

func (o Options) validate() error {
	switch {
	case o.Namespace == "":
		return errors.New("the namespace is required")
	case o.Workers < 1:
		return errors.New("the workers must be at least 1")
	case min(o.PassTimeout, o.ConfirmTimeout, o.ConfirmInitial, o.ConfirmMax, o.RetryInitial, o.RetryMax, o.GiveUpAfter) <= 0:
		return errors.New("the timeouts and the confirm and retry waits must be positive")
	case min(o.SweepWorkers, o.SweepBacklog) < 1:
		return errors.New("the sweep workers and backlog must be at least 1")
	case min(o.Interval, o.BackfillRecheck) <= 0:
		return errors.New("the interval and the backfill recheck must be positive")
	case o.RepairDelay < 0 || o.MaxSourceWatches < 0:
		return errors.New("the repair delay and the limit of source watches must not be negative")
	case o.HealthInterval <= 0 || o.HealthDelay < 0 || o.HealthGrace < 0:
		return errors.New("the health interval must be positive, and its delay and grace not negative")
	case min(o.MaxChainLength, o.MaxChainRepeats) < 1:
		return errors.New("the limits on chains must be at least 1")
	case min(o.StatusDelay, o.Retention, o.RemovalGrace) < 0:
		return errors.New("the status delay, the retention and the removal grace must not be negative")
	}
	return nil
}
