package cleanup

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// concurrentRuns keeps a few long runs from delaying the others. Each holds a page of objects.
	concurrentRuns = 8
	// cacheLag is how long a policy waits if the cache has not yet seen its last edit.
	cacheLag = time.Second
)

// Policies gives the policies in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
	Subscribe() <-chan struct{}
}

// Events tells users what a policy did. Its methods must not block.
type Events interface {
	CleanedUp(policy *engine.Program, object engine.Ref)
	// CleanupFailed is given an object with no name if the failure came before any was read.
	CleanupFailed(policy *engine.Program, object engine.Ref, cause string)
}

// Dependencies are what a Scheduler relies on. All are required.
type Dependencies struct {
	// Engine reads the cluster through [Account.Lookups].
	Engine  *engine.Engine
	Account *Account
	// Client is Sluice's own. It reads policies and exceptions, and writes status.
	Client   dynamic.Interface
	Policies Policies
	Filter   Filter
	Events   Events
	Meter    Meter
	Clock    clock.WithTicker
}

// Scheduler runs each cleanup and deleting policy when it is due. The time of the last
// run is in the policy's status, so a run that one leader began is repeated by the next.
type Scheduler struct {
	Dependencies
	selector        Selector
	pace            *rate.Limiter
	policiesChanged <-chan struct{}
	// unsaved maps the key of a policy to its finishedRun, until that is in status. A status
	// that cannot be written thus causes no run that is not due.
	unsaved sync.Map
}

// NewScheduler returns a Scheduler, which does nothing until it is run.
func NewScheduler(d Dependencies) *Scheduler {
	current := func() *engine.Set { return d.Policies.Snapshot().All() }
	return &Scheduler{
		Dependencies:    d,
		selector:        Selector{Engine: d.Engine, Client: d.Account.client.Dynamic(), Exceptions: d.Client, Filter: d.Filter, Policies: current},
		pace:            newPace(),
		policiesChanged: d.Policies.Subscribe(),
	}
}

// Run runs policies until ctx ends. It may be called again once it has returned.
func (s *Scheduler) Run(ctx context.Context) error {
	defer s.unsaved.Clear() // Another leader may run the policies next.
	queue := newQueue[engine.Key](s.Clock)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer queue.ShutDown()
	for range concurrentRuns {
		workers.Go(func() { work(ctx, queue, s.reconcile) })
	}
	for previous := policycache.NewSnapshot(); ; {
		snapshot := s.Policies.Snapshot()
		for _, entry := range snapshot.Entries() {
			before, known := previous.Entry(entry.Key)
			if kinds.Of(entry.Key.Kind).Deletes && (!known || before.Program != entry.Program) {
				queue.Add(entry.Key)
			}
		}
		previous = snapshot
		select {
		case <-ctx.Done():
			return nil
		case <-s.policiesChanged:
		}
	}
}

// reconcile runs a policy if it is due, and brings its status up to date. It returns
// how long it is until the next run, or 0 if there is none.
func (s *Scheduler) reconcile(ctx context.Context, key engine.Key) (time.Duration, error) {
	entry, found := s.Policies.Snapshot().Entry(key)
	if !found {
		s.unsaved.Delete(key)
		return 0, nil
	}
	// The policy is read live, so that a cache that lags starts no run of an older version.
	stored, err := s.readPolicy(ctx, entry)
	if apierrors.IsNotFound(err) {
		return cacheLag, nil
	} else if err != nil {
		return 0, err
	}
	if !stored.isCompiledIn(entry) {
		return cacheLag, nil
	}
	status := s.withUnsaved(entry, stored.status)
	if due := stored.nextRun(entry, status); due != nil && !due.After(s.Clock.Now()) {
		result := s.runPolicy(ctx, entry.Program)
		if result == nil {
			return cacheLag, nil
		}
		s.unsaved.Store(key, finishedRun{entry.UID, result})
		status = s.withUnsaved(entry, status)
	}
	status.NextExecutionTime = stored.nextRun(entry, status)
	if !equality.Semantic.DeepEqual(status, stored.status) {
		if err := s.writeStatus(ctx, entry, status); err != nil {
			return s.untilNext(status), fmt.Errorf("write the status: %w", err)
		}
	}
	s.unsaved.Delete(key)
	return s.untilNext(status), nil
}

// untilNext returns the wait for the next run, which is positive, or 0 if there is none.
func (s *Scheduler) untilNext(status kyvernov2.ScheduleStatus) time.Duration {
	if status.NextExecutionTime == nil {
		return 0
	}
	return max(status.NextExecutionTime.Sub(s.Clock.Now()), time.Nanosecond)
}
