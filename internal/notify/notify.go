// Package notify tells goroutines that some state has changed, and leaves them
// to read it.
package notify

import (
	"context"
	"sync"
	"time"
)

// Hub signals its subscribers. The zero value is ready to use.
type Hub struct {
	mu          sync.Mutex
	subscribers []chan struct{}
}

// Subscribe returns a channel that receives after each later Notify. Signals
// that have not been read yet count as one. A subscription lasts as long as the
// hub, so take it once.
func (h *Hub) Subscribe() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	subscriber := make(chan struct{}, 1)
	h.subscribers = append(h.subscribers, subscriber)
	return subscriber
}

// Notify signals every subscriber. It never blocks.
func (h *Hub) Notify() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, subscriber := range h.subscribers {
		Send(subscriber)
	}
}

// Send signals on a channel with a buffer of one, unless a signal is waiting.
func Send(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Pause waits for a duration, or until ctx ends. A subscriber calls it so that a
// burst of changes is handled as one.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
