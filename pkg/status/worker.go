package status

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
)

// semaphore admits as many holders as its capacity, in the order in which they came.
type semaphore chan struct{}

func (s semaphore) acquire() { s <- struct{}{} }
func (s semaphore) release() { <-s }

// work writes the policies of a queue, until it is shut down or ctx ends.
func (a *Aggregator) work(ctx context.Context, queue *workqueue.Typed[*policy], waitForBudget func(context.Context) error) {
	for {
		p, shutDown := queue.Get()
		if shutDown || waitForBudget(ctx) != nil {
			return
		}
		a.sync(ctx, p)
		queue.Done(p)
	}
}

// waitAboveReserve takes a token from the budget, but leaves nine tenths of the
// burst for urgent writes. At shutdown it uses that reserve too.
func (a *Aggregator) waitAboveReserve(ctx context.Context) error {
	a.routineTurn.acquire()
	defer a.routineTurn.release()
	reserve := a.options.Burst * 9 / 10
	for !a.isStopping() {
		missing := float64(reserve+1) - a.budget.Tokens()
		if missing <= 0 {
			break
		}
		refill := time.Duration(missing / a.options.QPS * float64(time.Second))
		select {
		case <-a.stopping:
		case <-time.After(refill + time.Millisecond):
		}
	}
	return a.budget.Wait(ctx)
}

// sync writes all that a policy has to write, whichever queue it came from.
func (a *Aggregator) sync(ctx context.Context, p *policy) {
	p.writeLock.acquire()
	defer p.writeLock.release()
	a.writers.acquire()
	defer a.writers.release()

	a.mu.Lock()
	u := update{counts: p.batch}
	conditions := p.unstored()
	a.mu.Unlock()
	for _, c := range conditions {
		u.conditions = append(u.conditions, c.conditionChange)
	}

	var err error
	if u.counts != nil || len(conditions) > 0 {
		err = a.write(ctx, p.key, p.uid, u, a.isStopping())
	}
	if err != nil && !apierrors.IsConflict(err) && !errors.Is(err, errBehind) && !apierrors.IsNotFound(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot write policy status; will retry", "kind", p.key.Kind, "policy", p.key.String())
	}
	a.finish(p, u.counts, conditions, err)
}

// finish records the outcome of a write.
func (a *Aggregator) finish(p *policy, counts *batch, conditions []*wantedCondition, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	p.scheduled = false
	switch {
	case err == nil:
		if counts != nil {
			p.batch = nil
		}
		for _, c := range conditions {
			c.stored = now
		}
		p.failures, p.retryAt = 0, time.Time{}
	case apierrors.IsConflict(err):
		if queue := a.queueFor(p); queue != nil {
			p.addTo(queue)
		}
	default:
		// A later tick queues the retry. Half a tick of slack keeps it from being missed by one.
		delay := backoff.Exponential{Initial: a.tick(), Max: a.options.Interval}.Delay(p.failures)
		p.retryAt = now.Add(delay - a.tick()/2)
		p.failures++
	}
	notify.Send(a.writeEnded)
}
