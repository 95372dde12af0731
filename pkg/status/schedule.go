package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/notify"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine"
)

type priority uint8

const (
	unqueued priority = iota
	routine
	urgent
)

// policy is what remains to be written to one policy. Aggregator.mu guards it.
type policy struct {
	key engine.Key
	uid types.UID

	// pending gathers counts until they are sealed, at most once an interval.
	// sealed stays until it is known to be stored.
	pending  delta
	sealed   *batch
	sealedAt time.Time

	conditions map[string]*wantedCondition

	// queued is the queue that the policy is in, or will join when its write ends.
	queued  priority
	writing bool
	backoff time.Duration
	retryAt time.Time
}

type wantedCondition struct {
	conditionChange
	// stored is when the change was seen to be stored, or zero.
	stored time.Time
}

// unstored returns the conditions that are still to be written, by type.
func (p *policy) unstored() []*wantedCondition {
	var wanted []*wantedCondition
	for _, name := range slices.Sorted(maps.Keys(p.conditions)) {
		if c := p.conditions[name]; c.stored.IsZero() {
			wanted = append(wanted, c)
		}
	}
	return wanted
}

func (p *policy) needs() priority {
	for _, c := range p.conditions {
		if c.stored.IsZero() {
			return urgent
		}
	}
	if p.sealed != nil {
		return routine
	}
	return unqueued
}

// Run writes status until ctx ends, and then writes what is left. End ctx only
// when nothing records any more. Counts that cannot be written then are logged as lost.
func (a *Aggregator) Run(ctx context.Context) error {
	// Writes outlive ctx, by at most the timeout.
	writeCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var writers sync.WaitGroup
	defer writers.Wait()
	defer cancel()

	ticker := time.NewTicker(a.tick())
	defer ticker.Stop()
	stop, stopping := ctx.Done(), false
	var deadline <-chan time.Time
	for {
		if stopping && a.plan(time.Now(), true) == 0 {
			return nil
		}
		var refilled <-chan time.Time
		if wait := a.dispatch(writeCtx, &writers, stopping); wait > 0 {
			refilled = time.After(wait)
		}
		select {
		case <-a.wake:
		case <-refilled:
		case now := <-ticker.C:
			a.plan(now, stopping)
		case <-stop:
			stop, stopping, deadline = nil, true, time.After(a.options.Timeout)
			a.retryNow()
		case <-deadline:
			logr.FromContextOrDiscard(ctx).Error(context.DeadlineExceeded,
				"Stopping with status unwritten; the latest counts are lost", "policies", a.plan(time.Now(), true))
			return nil
		}
	}
}

// tick is how often tallies are collected, and the first wait after a failure.
func (a *Aggregator) tick() time.Duration {
	return min(max(a.options.Interval/10, time.Millisecond), time.Second)
}

// plan queues the policies whose counts or retries are due, forgets deleted
// ones, and returns how many have something to write.
func (a *Aggregator) plan(now time.Time, stopping bool) (unwritten int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.collect()
	for uid, p := range a.policies {
		if entry, ok := a.lookup(p.key); !ok || entry.UID != uid {
			delete(a.policies, uid)
			continue
		}
		// Half a tick of slack keeps jitter from stretching the interval by a whole one.
		due := stopping || now.Sub(p.sealedAt) >= a.options.Interval-a.tick()/2
		if due && p.sealed == nil && !p.pending.empty() {
			a.sequence++
			p.sealed = &batch{p.pending, kyvernov1.StatusWriter{ID: a.id, Sequence: a.sequence}}
			p.pending, p.sealedAt = delta{}, now
		}
		if need := p.needs(); need != unqueued {
			unwritten++
			if p.queued == unqueued && !p.writing && !now.Before(p.retryAt) {
				a.enqueue(p, need)
			}
		}
	}
	return unwritten
}

// retryNow gives the policies that are backing off another attempt.
func (a *Aggregator) retryNow() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.policies {
		p.backoff, p.retryAt = 0, time.Time{}
	}
}

// dispatch starts queued writes. If the budget holds one back, it returns for how long.
func (a *Aggregator) dispatch(ctx context.Context, writers *sync.WaitGroup, stopping bool) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.writing < a.options.Workers && len(a.urgent)+len(a.routine) > 0 {
		queue, level, reserve := &a.urgent, urgent, 0
		if len(a.urgent) == 0 {
			queue, level = &a.routine, routine
			if !stopping {
				reserve = a.options.Burst * 9 / 10
			}
		}
		p := (*queue)[0]
		// A policy that was promoted has left a stale entry in the routine queue.
		if p.queued == level && !p.writing {
			if short := float64(reserve+1) - a.budget.Tokens(); short > 0 {
				return time.Duration(short/a.options.QPS*float64(time.Second)) + time.Millisecond
			}
			a.budget.Allow()
			a.start(ctx, writers, p, stopping)
		}
		(*queue)[0], *queue = nil, (*queue)[1:]
	}
	return 0
}

// start writes a policy in a new goroutine. The caller holds a.mu.
func (a *Aggregator) start(ctx context.Context, writers *sync.WaitGroup, p *policy, stopping bool) {
	u, conditions := update{counts: p.sealed}, p.unstored()
	for _, c := range conditions {
		u.conditions = append(u.conditions, c.conditionChange)
	}
	p.queued, p.writing = unqueued, true
	a.writing++
	writers.Go(func() {
		err := a.write(ctx, p.key, p.uid, u, stopping)
		if err != nil && !apierrors.IsConflict(err) && !errors.Is(err, errBehind) && !apierrors.IsNotFound(err) {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot write policy status; will retry", "kind", p.key.Kind, "policy", p.key.String())
		}
		a.finish(p, u.counts, conditions, err)
	})
}

// finish takes in the outcome of a write.
func (a *Aggregator) finish(p *policy, counts *batch, conditions []*wantedCondition, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, again := time.Now(), p.queued
	p.queued, p.writing = unqueued, false
	a.writing--
	switch {
	case err == nil:
		if counts != nil {
			p.sealed = nil
		}
		for _, c := range conditions {
			c.stored = now
		}
		p.backoff, p.retryAt = 0, time.Time{}
	case apierrors.IsConflict(err):
		again = p.needs()
	default:
		p.backoff = min(max(2*p.backoff, a.tick()), a.options.Interval)
		p.retryAt = now.Add(p.backoff - a.tick()/2)
	}
	a.enqueue(p, again)
	notify.Send(a.wake)
}

// policy returns the record of a policy, which it adds if need be. The caller holds a.mu.
func (a *Aggregator) policy(key engine.Key, uid types.UID) *policy {
	p := a.policies[uid]
	if p == nil {
		p = &policy{key: key, uid: uid, conditions: map[string]*wantedCondition{}}
		a.policies[uid] = p
	}
	return p
}

// enqueue queues a policy, unless it is queued at that level or higher. The caller holds a.mu.
func (a *Aggregator) enqueue(p *policy, level priority) {
	if level <= p.queued {
		return
	}
	p.queued = level
	if p.writing {
		return
	}
	if level == urgent {
		a.urgent = append(a.urgent, p)
	} else {
		a.routine = append(a.routine, p)
	}
	notify.Send(a.wake)
}
