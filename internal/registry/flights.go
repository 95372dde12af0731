package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sluice.dev/sluice/internal/registry/fetch"
)

const (
	// fetchTimeout bounds all the requests for one question. It is the longest that
	// the API server waits for a review.
	fetchTimeout = 30 * time.Second
	// maxAbandoned bounds the fetches that go on with no review waiting for them.
	maxAbandoned = 16
)

// flights lets concurrent callers share one fetch. The fetch belongs to none of them,
// so a caller that gives up does not fail the others.
type flights struct {
	mu        sync.Mutex
	current   map[question]*flight
	abandoned int
	closed    bool
	running   sync.WaitGroup
}

type flight struct {
	cancel context.CancelFunc
	// The mutex of flights guards waiters and abandoned.
	waiters   int
	abandoned bool
	// answer and err are set before done is closed.
	done   chan struct{}
	answer *answer
	err    error
}

type fetchFunc func(context.Context) (*answer, error)

// do waits for the answer to q, and starts a fetch unless one is under way.
func (f *flights) do(ctx context.Context, q question, get fetchFunc) (*answer, error) {
	joined, err := f.join(ctx, q, get)
	if err != nil {
		return nil, fetch.Unreachable(err)
	}
	select {
	case <-joined.done:
		return joined.answer, joined.err
	case <-ctx.Done():
		f.leave(q, joined)
		return nil, fetch.Unreachable(fmt.Errorf("no answer about %s: %w", q.repository, ctx.Err()))
	}
}

func (f *flights) join(ctx context.Context, q question, get fetchFunc) (*flight, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errors.New("the process is stopping")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if joined := f.current[q]; joined != nil {
		joined.waiters++
		return joined, nil
	}
	// The context has none of the review's values, which it would keep in memory.
	detached, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	started := &flight{cancel: cancel, waiters: 1, done: make(chan struct{})}
	f.current[q] = started
	f.running.Go(func() {
		defer cancel()
		started.answer, started.err = get(detached)
		f.finish(q, started)
	})
	return started, nil
}

// leave cancels a fetch that nobody waits for, unless its answer will be cached. Such
// a fetch goes on, so that a registry too slow for one review is in time for the retry.
func (f *flights) leave(q question, left *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	left.waiters--
	if left.waiters > 0 || left.abandoned || f.current[q] != left {
		return
	}
	if q.kind != askDigest && f.abandoned < maxAbandoned {
		left.abandoned = true
		f.abandoned++
		return
	}
	left.cancel()
	delete(f.current, q)
}

func (f *flights) finish(q question, finished *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current[q] == finished {
		delete(f.current, q)
	}
	if finished.abandoned {
		f.abandoned--
	}
	close(finished.done)
}

// close cancels every fetch, and waits for them to end.
func (f *flights) close() {
	f.mu.Lock()
	f.closed = true
	for _, running := range f.current {
		running.cancel()
	}
	f.mu.Unlock()
	f.running.Wait()
}
