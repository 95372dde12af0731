package admission

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

// reviewContext adds a deadline, and a logger that names the review, to a
// request's context. Most reviews neither wait nor log, so the timer and the
// logger are made on first use. Set deadline and uid before sharing it.
type reviewContext struct {
	parent   context.Context
	start    time.Time
	deadline time.Time
	uid      string

	once   sync.Once
	built  atomic.Bool
	full   context.Context
	cancel context.CancelFunc
}

func (c *reviewContext) build() context.Context {
	c.once.Do(func() {
		ctx := c.parent
		if c.uid != "" {
			// A clone, so that a logger that is kept does not keep the body.
			ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("uid", strings.Clone(c.uid)))
		}
		c.full, c.cancel = context.WithDeadlineCause(ctx, c.deadline, timeLimit(c.deadline.Sub(c.start)))
		c.built.Store(true)
	})
	return c.full
}

// timeLimit is why a review's context ended, if it ran out of time.
type timeLimit time.Duration

func (l timeLimit) Error() string {
	return fmt.Sprintf("%v: the review's time limit of %v ran out", l.Unwrap(), time.Duration(l))
}

func (timeLimit) Unwrap() error { return context.DeadlineExceeded }

// release stops the timer, if there is one.
func (c *reviewContext) release() {
	if c.built.Load() {
		c.cancel()
	}
}

func (c *reviewContext) Deadline() (time.Time, bool) { return c.build().Deadline() }
func (c *reviewContext) Done() <-chan struct{}       { return c.build().Done() }
func (c *reviewContext) Value(key any) any           { return c.build().Value(key) }

func (c *reviewContext) Err() error {
	if !c.built.Load() && c.parent.Err() == nil && time.Until(c.deadline) > 0 {
		return nil
	}
	return c.build().Err()
}
