package updaterequest

import (
	"errors"
	"time"
)

// Options configure a Dispatcher. Start from DefaultOptions.
type Options struct {
	// Namespace is where UpdateRequests are stored.
	Namespace string
	// Username is Sluice's own. Its writes are never refused at MaxPending.
	Username string

	// Wait is the longest that Dispatch waits for work to be stored. With 0 it
	// returns at once, and work that is not stored when the process dies must be caught up.
	Wait time.Duration
	// Workers is the number of UpdateRequests that are created at once.
	Workers int
	// QueueSize and QueueBytes bound the triggers that wait to be stored. Work that
	// can neither be refused nor be caught up may fill the queue to twice as much.
	QueueSize, QueueBytes int
	// BatchSize and BatchBytes bound the triggers of one UpdateRequest.
	BatchSize, BatchBytes int
	// MaxPending caps the stored, pending triggers of a policy in one namespace.
	MaxPending int
	// DrainTimeout is how long Run goes on storing work after it is told to stop.
	DrainTimeout time.Duration

	// The backoff between attempts to create one UpdateRequest: the first wait,
	// its growth and jitter, the longest wait, and the time in which attempts start.
	BackoffInitial time.Duration
	BackoffFactor  float64
	BackoffJitter  float64
	BackoffMax     time.Duration
	BackoffTotal   time.Duration
}

// DefaultOptions returns the defaults. Username has none.
func DefaultOptions() Options {
	return Options{
		Namespace: "sluice",
		// A whole round of attempts fits, within a webhook's default 10 s.
		Wait:    5 * time.Second,
		Workers: 8,
		// Minutes of a busy cluster's triggers, in a fraction of the Pod's memory.
		QueueSize:  10000,
		QueueBytes: 32 << 20,
		// With its status, a request stays well under 256 KiB.
		BatchSize:  50,
		BatchBytes: 96 << 10,
		// Above what creating thousands of namespaces at once leaves waiting.
		MaxPending: 5000,
		// With the server's own drain, within a Pod's default 30 s of grace.
		DrainTimeout: 5 * time.Second,

		BackoffInitial: 500 * time.Millisecond,
		BackoffFactor:  1.5,
		BackoffJitter:  0.5,
		BackoffMax:     time.Second,
		BackoffTotal:   3 * time.Second,
	}
}

func (o Options) validate() error {
	switch {
	case o.Namespace == "":
		return errors.New("the namespace is required")
	case o.Wait < 0 || o.DrainTimeout < 0:
		return errors.New("the wait and the drain timeout must not be negative")
	case min(o.Workers, o.QueueSize, o.QueueBytes, o.BatchSize, o.BatchBytes, o.MaxPending) < 1:
		return errors.New("the workers, the queue and batch sizes and the pending cap must be at least 1")
	case min(o.BackoffInitial, o.BackoffMax, o.BackoffTotal) <= 0:
		return errors.New("the backoff times must be positive")
	case o.BackoffFactor < 1 || o.BackoffJitter < 0 || o.BackoffJitter > 1:
		return errors.New("the backoff factor must be at least 1, and its jitter from 0 to 1")
	}
	return nil
}
