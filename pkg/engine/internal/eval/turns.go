package eval

import (
	"context"
	"fmt"
	"sync"
)

// maxListsPerOwner is how many lists one owner reads from the API server at once. A burst
// of large lists would otherwise use up Sluice's share of the API server, and all of
// them would be slow enough to time out.
const maxListsPerOwner = 8

// turns bounds the lists that each owner has in progress. The zero value is ready for use.
type turns struct {
	mu     sync.Mutex
	queues map[string]*queue
}

// queue is the semaphore of one owner. It is dropped when it has no users.
type queue struct {
	taken chan struct{}
	users int
}

// do calls list when it is the turn of the caller.
func (t *turns) do(ctx context.Context, owner string, list func() error) error {
	q := t.enter(owner)
	defer t.leave(owner, q)
	select {
	case q.taken <- struct{}{}:
		defer func() { <-q.taken }()
		return list()
	case <-ctx.Done():
		return fmt.Errorf("gave up waiting for other lists to be read: %w", context.Cause(ctx))
	}
}

func (t *turns) enter(owner string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	if t.queues[owner] == nil {
		t.queues[owner] = &queue{taken: make(chan struct{}, maxListsPerOwner)}
	}
	t.queues[owner].users++
	return t.queues[owner]
}

func (t *turns) leave(owner string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q.users--
	if q.users == 0 {
		delete(t.queues, owner)
	}
}
