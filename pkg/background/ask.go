package background

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// cause is a set of reasons for a pass that has no request.
type cause = pass.Cause

const (
	repair        = pass.Repair
	policyChanged = pass.PolicyChanged
	backfill      = pass.Backfill
	periodic      = pass.Periodic
	adopt         = pass.Adopt
)

// ask has a pass run for a key, once a delay is over. It does not block. What is
// asked for one key is merged, and runs at the earliest of its times.
func (t *term) ask(key inventory.Key, trigger engine.Ref, why cause, after time.Duration) {
	t.asks.add(key, asked{trigger: trigger, why: why, due: time.Now().Add(after)})
}

// asked is what is wanted for one key.
type asked struct {
	trigger engine.Ref
	why     cause
	due     time.Time
	// found holds the objects to adopt, where they are known already.
	found []inventory.Entry

	// These are left by attempts that failed.
	attempts   int
	progress   []sluicev1.RuleProgress
	unrecorded bool

	// places is how much of the backlog this holds.
	places int
	// admitted says that it holds a turn, and that its key is in the workers' queue.
	admitted bool
}

// asks holds the passes that have no request, and lets only a few at a time into
// the workers' queue, so that requests never wait behind them.
type asks struct {
	waiting workqueue.TypedDelayingInterface[inventory.Key]
	// turns and backlog are semaphores.
	turns, backlog chan struct{}

	mu    sync.Mutex
	byKey map[inventory.Key]*asked
}

func newAsks(turns, backlog int) *asks {
	return &asks{
		waiting: workqueue.NewTypedDelayingQueue[inventory.Key](),
		turns:   make(chan struct{}, turns), backlog: make(chan struct{}, backlog),
		byKey: map[inventory.Key]*asked{},
	}
}

func (s *asks) add(key inventory.Key, a asked) {
	s.mu.Lock()
	if held := s.byKey[key]; held == nil {
		s.byKey[key] = &a
	} else {
		held.merge(a)
	}
	s.mu.Unlock()
	s.waiting.AddAfter(key, time.Until(a.due))
}

func (a *asked) merge(other asked) {
	if other.due.Before(a.due) {
		a.due = other.due
	}
	failed, fresh := *a, other
	if other.attempts > a.attempts {
		failed, fresh = other, *a
	}
	a.trigger, a.attempts, a.progress = fresh.trigger, failed.attempts, failed.progress
	if fresh.attempts == 0 && fresh.why.Has(policyChanged|backfill) {
		a.progress = nil // it was made under another policy
	}
	a.found = append(a.found, other.found...)
	a.why, a.places, a.unrecorded = a.why|other.why, a.places+other.places, a.unrecorded || other.unrecorded
}

// hurry makes what is asked for a key due now.
func (s *asks) hurry(key inventory.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.byKey[key]; a != nil {
		a.due = time.Time{}
		s.waiting.Add(key)
	}
}

// addWhenRoom is add for those who ask for many keys. It waits while the backlog is full.
func (s *asks) addWhenRoom(ctx context.Context, key inventory.Key, trigger engine.Ref, why cause) error {
	select {
	case s.backlog <- struct{}{}:
		s.add(key, asked{trigger: trigger, why: why, places: 1})
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run wakes each key that is due, as turns become free, until ctx ends.
func (s *asks) run(ctx context.Context, wake func(inventory.Key)) {
	context.AfterFunc(ctx, s.waiting.ShutDown)
	for {
		key, shutdown := s.waiting.Get()
		if shutdown {
			return
		}
		s.waiting.Done(key)
		select {
		case s.turns <- struct{}{}:
		case <-ctx.Done():
			return
		}
		if s.admit(key) {
			wake(key)
		} else {
			<-s.turns
		}
	}
}

func (s *asks) admit(key inventory.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.byKey[key]
	if a == nil || a.admitted {
		return false
	}
	if early := time.Until(a.due); early > 0 { // the timer was for an earlier ask
		s.waiting.AddAfter(key, early)
		return false
	}
	a.admitted = true
	return true
}

// take removes what is admitted for a key, which has no cause if nothing is.
// Call done after the pass.
func (s *asks) take(key inventory.Key) (_ asked, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.byKey[key]
	if a == nil || !a.admitted {
		return asked{}, func() {}
	}
	delete(s.byKey, key)
	for ; a.places > 0; a.places-- {
		<-s.backlog
	}
	a.admitted = false
	return *a, func() { <-s.turns }
}
