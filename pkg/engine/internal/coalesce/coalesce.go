// Package coalesce lets identical reads share one fetch, without making any of
// them stale.
//
// Unlike with singleflight, a reader never joins a fetch that is under way, since
// that could miss a write which was stored before the reader came. Readers that
// come during a fetch form a batch, and share the next one.
package coalesce

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// maxDelay is how long a batch waits for the fetch before it. It is above the time
// that a busy API server takes for a large list, and well below a webhook's timeout.
const maxDelay = 3 * time.Second

// Group coalesces the reads that have the same key. Each fetch fills in a T.
// The zero Group is ready for use.
type Group[K comparable, T any] struct {
	mu sync.Mutex
	// latest has the newest batch of each key, until its fetch ends.
	latest map[K]*batch[T]
}

type batch[T any] struct {
	// started closes the batch to further readers. The group's lock guards it.
	started bool

	// done is closed when the other fields are final.
	done   chan struct{}
	result T
	err    error
	// answered is false if the fetch panicked, or ran out of its own reader's time.
	// That says nothing to the other readers, who try again.
	answered bool
}

// Do returns the result of a fetch that started after Do was called. The first reader
// of a batch calls fetch, which must return when ctx ends. Every reader first calls
// join with the result that is yet to be filled in. That must not block.
func (g *Group[K, T]) Do(ctx context.Context, key K, join func(*T), fetch func(*T) error) (*T, error) {
	for {
		b, previous, first := g.enter(key, join)
		if first {
			g.lead(ctx, key, b, previous, fetch)
			return &b.result, b.err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("gave up waiting for the reply: %w", context.Cause(ctx))
		case <-b.done:
		}
		if b.answered {
			return &b.result, b.err
		}
	}
}

// enter joins the open batch of a key, or opens one. It then also returns the batch
// whose fetch is under way, if there is one.
func (g *Group[K, T]) enter(key K, join func(*T)) (b, previous *batch[T], first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b = g.latest[key]
	if b == nil || b.started {
		previous, first = b, true
		b = &batch[T]{done: make(chan struct{})}
		if g.latest == nil {
			g.latest = map[K]*batch[T]{}
		}
		g.latest[key] = b
	}
	join(&b.result)
	return b, previous, first
}

// lead makes the fetch of a batch.
func (g *Group[K, T]) lead(ctx context.Context, key K, b, previous *batch[T], fetch func(*T) error) {
	if previous != nil {
		select {
		case <-previous.done:
		case <-time.After(maxDelay):
		case <-ctx.Done():
		}
	}
	g.mu.Lock()
	b.started = true
	g.mu.Unlock()

	defer g.finish(key, b)
	b.err = fetch(&b.result)
	b.answered = b.err == nil || ctx.Err() == nil
}

func (g *Group[K, T]) finish(key K, b *batch[T]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.latest[key] == b {
		delete(g.latest, key)
	}
	close(b.done)
}
