package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// Recovered is the work of a request that was admitted without it being stored.
type Recovered struct {
	Request *engine.Request
	Work    engine.Work
}

// Store returns once all the work is stored, or with the first error. Unlike
// Dispatch it waits for room, and it leaves half of the queue and of each cap to
// the requests that are being admitted.
func (d *Dispatcher) Store(ctx context.Context, all []Recovered) error {
	var queued []*item
	defer func() {
		for _, it := range queued {
			it.cancelled.Store(true)
		}
	}()
	awaitFirst := func() error {
		it := queued[0]
		if result := it.await(ctx); result.err != nil {
			return fmt.Errorf("storing the work of policy %s: %w", it.program.Key, result.err)
		}
		queued = queued[1:]
		return nil
	}
	for _, recovered := range all {
		it := newItem(recovered.Request, recovered.Work)
		it.recovered = true
		for {
			err := d.enqueueRecovered(it)
			if err == nil {
				break
			}
			if !errors.Is(err, errQueueFull) {
				return err
			}
			if len(queued) > 0 {
				err = awaitFirst()
			} else {
				err = pause(ctx, d.options.BackoffInitial)
			}
			if err != nil {
				return err
			}
		}
		queued = append(queued, it)
	}
	for len(queued) > 0 {
		if err := awaitFirst(); err != nil {
			return err
		}
	}
	return nil
}

// enqueueRecovered queues a recovered item, or returns errQueueFull if there is no room for it yet.
func (d *Dispatcher) enqueueRecovered(it *item) error {
	pending := d.backlog.pending(capScope{it.program.UID, it.trigger.Namespace})
	if _, fill := d.queue.usage(); fill >= 0.5 || 2*pending >= d.options.MaxPending {
		return errQueueFull
	}
	return d.queue.add(laneKey{program: it.program, requestType: it.requestType}, it)
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("waiting for room to store work: %w", ctx.Err())
	case <-time.After(duration):
		return nil
	}
}
