package admission

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// reviewContext is the context of one review. It has the review's deadline, and a logger
// that names the review. Most reviews look nothing up and log nothing, so the timer and
// the logger are made only when the context is first used.
type reviewContext struct {
	parent context.Context
	uid    string
	start  time.Time
	limit  time.Duration

	// mu guards what follows.
	mu     sync.Mutex
	made   context.Context
	cancel context.CancelFunc
	ended  bool
}

func (c *reviewContext) Deadline() (time.Time, bool) { return c.get().Deadline() }
func (c *reviewContext) Done() <-chan struct{}       { return c.get().Done() }
func (c *reviewContext) Value(key any) any           { return c.get().Value(key) }

// Err makes no context for a review that is still in time, since long evaluations ask often.
func (c *reviewContext) Err() error {
	c.mu.Lock()
	unused := c.made == nil && !c.ended
	c.mu.Unlock()
	if unused && c.parent.Err() == nil && time.Since(c.start) < c.limit {
		return nil
	}
	return c.get().Err()
}

// get returns the context that c stands for.
func (c *reviewContext) get() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.made == nil {
		logged := logr.NewContext(c.parent, logr.FromContextOrDiscard(c.parent).WithValues("uid", c.uid))
		c.made, c.cancel = context.WithDeadlineCause(logged, c.start.Add(c.limit), timeLimitError(c.limit))
		if c.ended {
			c.cancel()
		}
	}
	return c.made
}

// end cancels the context.
func (c *reviewContext) end() {
	c.mu.Lock()
	c.ended = true
	cancel := c.cancel
	c.mu.Unlock()
	if cancel != nil {
		cancel()
	}
}

// timeLimitError is the cause of a review's context ending when it runs out of time.
type timeLimitError time.Duration

func (e timeLimitError) Error() string {
	return fmt.Sprintf("%v: the review's time limit of %v ran out", e.Unwrap(), time.Duration(e))
}

func (timeLimitError) Unwrap() error { return context.DeadlineExceeded }
