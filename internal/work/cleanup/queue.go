package cleanup

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

const (
	// Failed work is tried again after firstRetry, and then ever more rarely.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// longestWait bounds how long a queue remembers something that may have gone.
	longestWait = time.Hour
)

func newQueue[Key comparable](clock clock.WithTicker) workqueue.TypedRateLimitingInterface[Key] {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[Key](firstRetry, lastRetry)
	return workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[Key]{Clock: clock})
}

// work handles keys until the queue is shut down or ctx ends. A key comes back after the
// wait that handle returns, if that is positive, or after a backoff if it fails and that is sooner.
func work[Key comparable](ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key], handle func(context.Context, Key) (time.Duration, error)) {
	for ctx.Err() == nil {
		key, shutDown := queue.Get()
		if shutDown {
			return
		}
		wait, err := handle(ctx, key)
		if wait > 0 {
			queue.AddAfter(key, min(wait, longestWait))
		}
		if err == nil {
			queue.Forget(key)
		} else if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cleanup failed, and will be tried again", "subject", fmt.Sprint(key))
			queue.AddRateLimited(key)
		}
		queue.Done(key)
	}
}
