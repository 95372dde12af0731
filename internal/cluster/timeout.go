package cluster

import (
	"context"
	"errors"
	"time"
)

// timeout ends a context after a time, like context.WithTimeout, but its clock can
// be paused. It belongs to one goroutine.
type timeout struct {
	timer  *time.Timer
	cancel context.CancelCauseFunc
	// left is the time that remained when the clock last started, which was at since.
	left  time.Duration
	since time.Time
}

func startTimeout(ctx context.Context, limit time.Duration) (context.Context, *timeout) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	return ctx, &timeout{timer: timer, cancel: cancel, left: limit, since: time.Now()}
}

func (t *timeout) pause() {
	t.timer.Stop()
	t.left -= time.Since(t.since)
}

func (t *timeout) resume() {
	t.since = time.Now()
	t.timer.Reset(t.left)
}

func (t *timeout) stop() {
	t.timer.Stop()
	t.cancel(nil)
}

// whyCanceled replaces the error of a canceled context with its cause, which not
// every transport reports.
func whyCanceled(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
