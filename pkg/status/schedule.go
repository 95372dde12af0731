package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

// policy is what remains to be written to one policy. Aggregator.mu guards it.
type policy struct {
	key engine.Key
	uid types.UID
	// writeLock is held during a write, since the policy can be in both queues.
	writeLock semaphore

	// pending gathers counts, which become the next batch at most once an interval.
	pending delta
	// batch stays until it is known to be stored.
	batch     *batch
	batchedAt time.Time

	conditions map[string]*wantedCondition

	// scheduled is true from when the policy is queued until its write ends.
	scheduled bool
	// failures counts the writes that have failed in a row.
	failures int
	retryAt  time.Time
}

type wantedCondition struct {
	conditionChange
	// stored is when the change was seen to be stored, or zero.
	stored time.Time
}

// unstored returns the conditions that are still to be written, by type.
func (p *policy) unstored() []*wantedCondition {
	var wanted []*wantedCondition
	for _, c := range p.conditions {
		if c.stored.IsZero() {
			wanted = append(wanted, c)
		}
	}
	slices.SortFunc(wanted, func(a, b *wantedCondition) int { return cmp.Compare(a.Type, b.Type) })
	return wanted
}

// Run writes status until ctx ends, and then writes what is left. End ctx only
// when nothing records any more. Counts that cannot be written then are logged as
// lost. Call it only once.
func (a *Aggregator) Run(ctx context.Context) error {
	// Writes outlive ctx, by at most the timeout.
	writeCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer a.urgent.ShutDown()
	defer a.routine.ShutDown()
	defer cancel()
	for range a.options.Workers {
		workers.Go(func() { a.work(writeCtx, a.urgent, a.budget.Wait) })
		workers.Go(func() { a.work(writeCtx, a.routine, a.waitAboveReserve) })
	}

	ticker := time.NewTicker(a.tick())
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			a.schedule(now)
		case <-ctx.Done():
			a.flush(ctx, ticker.C)
			return nil
		}
	}
}

// flush has everything written that is left, and gives up after the timeout.
func (a *Aggregator) flush(ctx context.Context, ticks <-chan time.Time) {
	close(a.stopping)
	a.retryNow()
	deadline := time.After(a.options.Timeout)
	for a.schedule(time.Now()) > 0 {
		select {
		case <-a.writeEnded:
		case <-ticks:
		case <-deadline:
			logr.FromContextOrDiscard(ctx).Error(context.DeadlineExceeded,
				"Stopping with status unwritten; the latest counts are lost", "policies", a.schedule(time.Now()))
			return
		}
	}
}

func (a *Aggregator) isStopping() bool {
	select {
	case <-a.stopping:
		return true
	default:
		return false
	}
}

// tick is how often tallies are collected, and the first wait after a failure.
func (a *Aggregator) tick() time.Duration {
	return min(max(a.options.Interval/10, time.Millisecond), time.Second)
}

// schedule queues the policies whose counts or retries are due, forgets deleted
// ones, and returns how many have something to write.
func (a *Aggregator) schedule(now time.Time) (unwritten int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.collect()
	for uid, p := range a.policies {
		if entry, ok := a.lookup(p.key); !ok || entry.UID != uid {
			delete(a.policies, uid)
		}
	}
	a.batchCounts(now)
	for _, p := range a.policies {
		if queue := a.queueFor(p); queue != nil {
			unwritten++
			if !p.scheduled && !now.Before(p.retryAt) {
				p.addTo(queue)
			}
		}
	}
	return unwritten
}

// batchCounts turns pending counts into batches, for as many policies as countBudget
// allows. Those whose last batch is oldest go first. The caller holds a.mu.
func (a *Aggregator) batchCounts(now time.Time) {
	stopping := a.isStopping()
	var due []*policy
	for _, p := range a.policies {
		// Half a tick of slack keeps jitter from stretching the interval by a whole one.
		waited := now.Sub(p.batchedAt) >= a.options.Interval-a.tick()/2
		if (waited || stopping) && p.batch == nil && !p.pending.empty() {
			due = append(due, p)
		}
	}
	slices.SortFunc(due, func(p, q *policy) int { return p.batchedAt.Compare(q.batchedAt) })
	for _, p := range due {
		if !stopping && !a.countBudget.AllowN(now, 1) {
			return
		}
		a.sequence++
		p.batch = &batch{p.pending, kyvernov1.StatusWriter{ID: a.id, Sequence: a.sequence}}
		p.pending = delta{}
		p.batchedAt = now
	}
}

// queueFor returns the queue that a policy belongs in, or nil if it has nothing to
// write. The caller holds a.mu.
func (a *Aggregator) queueFor(p *policy) *workqueue.Typed[*policy] {
	switch {
	case len(p.unstored()) > 0:
		return a.urgent
	case p.batch != nil:
		return a.routine
	default:
		return nil
	}
}

// addTo queues the policy. The caller holds Aggregator.mu.
func (p *policy) addTo(queue *workqueue.Typed[*policy]) {
	p.scheduled = true
	queue.Add(p)
}

// retryNow gives the policies that are backing off another attempt.
func (a *Aggregator) retryNow() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.policies {
		p.failures, p.retryAt = 0, time.Time{}
	}
}

// policy returns the record of a policy, which it adds if need be. The caller holds a.mu.
func (a *Aggregator) policy(key engine.Key, uid types.UID) *policy {
	p := a.policies[uid]
	if p == nil {
		p = &policy{key: key, uid: uid, writeLock: make(semaphore, 1), conditions: map[string]*wantedCondition{}}
		a.policies[uid] = p
	}
	return p
}
