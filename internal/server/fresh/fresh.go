// Package fresh lets concurrent callers share a read of outside state, without
// giving any of them a result that is older than its call.
package fresh

import (
	"context"
	"sync/atomic"
	"time"
)

// Reader runs one read at a time. Unlike with singleflight, a caller never
// joins a read that is under way, and never gets another caller's cancellation.
type Reader struct {
	read        func(context.Context) error
	minInterval time.Duration

	// started counts the reads that have begun.
	started atomic.Uint64
	// lock is a mutex that can be waited for with a context. It guards the fields below.
	lock      chan struct{}
	startedAt time.Time
	// finished is the number of the last read that ran to its end, and err is its result.
	finished uint64
	err      error
}

// NewReader returns a Reader that starts read at most once per minInterval.
func NewReader(read func(context.Context) error, minInterval time.Duration) *Reader {
	return &Reader{read: read, minInterval: minInterval, lock: make(chan struct{}, 1)}
}

// Read returns the result of a read that began after this call, or the error of ctx.
func (r *Reader) Read(ctx context.Context) error {
	earlier := r.started.Load()
	select {
	case r.lock <- struct{}{}:
		defer func() { <-r.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.finished > earlier {
		return r.err
	}
	select {
	case <-time.After(time.Until(r.startedAt.Add(r.minInterval))):
	case <-ctx.Done():
		return ctx.Err()
	}
	r.startedAt = time.Now()
	number := r.started.Add(1)
	err := r.read(ctx)
	// If this caller gave up, the next in line reads for itself and the others.
	if err == nil || ctx.Err() == nil {
		r.finished, r.err = number, err
	}
	return err
}
