package background

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/drift"
	"sluice.dev/sluice/pkg/background/internal/history"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/queue"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/background/internal/resync"
	"sluice.dev/sluice/pkg/engine"
)

// syncInterval is how often a new leader looks whether its caches are filled.
const syncInterval = 10 * time.Millisecond

// leadership holds the parts of one Run. None of them outlives the Lease.
type leadership struct {
	deps    Dependencies
	options Options

	queue       *queue.Queue
	tracker     *requests.Tracker
	inventories *inventory.Cache
	runner      pass.Runner
	history     *history.History
	finder      *resync.Finder
	drift       *drift.Watcher
	chains      *loops.Tracker
}

func newLeadership(client *records.Client, key records.HashKey, deps Dependencies, o Options) *leadership {
	l := &leadership{deps: deps, options: o, inventories: inventory.NewCache(client), chains: loops.NewTracker(o.ConfirmTimeout)}
	l.queue = queue.New(queue.Options{
		Requests: o.Workers,
		Resyncs:  max(o.Workers*3/4, 1),
		Listings: o.SweepWorkers,
		Backlog:  o.SweepBacklog,
	})
	l.tracker = requests.New(client, requests.Options{
		Workers:     (o.Workers + 1) / 2,
		StatusDelay: o.StatusDelay,
		Retention:   o.Retention,
		Checkpoint:  deps.Checkpoint,
		Backoff:     o.backoff(),
		Chains:      l.chains,
	}, l.queue)
	l.runner = pass.Runner{
		Engine:      deps.Engine,
		Cluster:     deps.Cluster,
		Inventories: inventory.Store{Client: client, Cache: l.inventories},
		Holders:     inventory.NewHolders(),
		Key:         key,
	}
	l.history = history.New(history.Config{
		Policies:   deps.Policies,
		Compiler:   deps.Engine,
		Cluster:    deps.Cluster.Dynamic(),
		ConfigMaps: client.ConfigMaps,
		Grace:      o.RemovalGrace,
		TakenOver:  deps.TakenOver(),
		Backoff:    o.backoff(),
		Changed:    func(policy engine.Key) { l.finder.HistoryChanged(policy) },
	})
	l.finder = resync.New(resync.Config{
		Engine:         deps.Engine,
		Cluster:        deps.Cluster,
		Policies:       deps.Policies,
		Filter:         deps.Filter,
		Events:         deps.Events,
		Inventories:    l.inventories,
		Holders:        l.runner.Holders,
		History:        l.history,
		Tracker:        l.tracker,
		Queue:          l.queue,
		Key:            key,
		Checked:        func(checked pass.Checked) { restore(deps.Reports, checked) },
		Interval:       o.Interval,
		RecheckAfter:   o.BackfillRecheck,
		Timeout:        o.PassTimeout,
		RightsInterval: o.RetryMax,
	})
	l.drift = drift.New(deps.Cluster, deps.Hints, drift.Options{
		Delay:        o.RepairDelay,
		MaxSources:   o.MaxSourceWatches,
		Backoff:      o.backoff(),
		WriteTimeout: o.ConfirmTimeout,
		Memory:       o.PassTimeout + time.Minute,
	}, func(key inventory.Key, after time.Duration) { l.queue.AddAfter(key, queue.Resync, after) })
	l.drift.Follow(l.inventories)
	return l
}

// run works until ctx ends. PolicyChanges is a subscription to the policies, and resyncs has the calls of Resync.
func (l *leadership) run(ctx context.Context, policyChanges, resyncs <-chan struct{}) {
	// The tracker outlasts the passes, to write what they record last.
	tracking, stopTracking := context.WithCancel(context.WithoutCancel(ctx))
	var tracker, parts sync.WaitGroup
	tracker.Go(func() { l.tracker.Run(tracking) })
	parts.Go(func() { l.inventories.Run(ctx) })
	parts.Go(func() { l.history.Run(ctx) })
	if l.awaitStoredState(ctx) {
		parts.Go(func() { l.queue.Run(ctx, func(key inventory.Key) { l.work(ctx, key) }) })
		parts.Go(func() {
			// The finder's first pass sees what changed before it, and the watches what changes after.
			l.drift.AwaitWatches(ctx)
			l.finder.Run(ctx, policyChanges, resyncs)
		})
		parts.Go(func() { l.drift.Run(ctx) })
		parts.Go(func() { newMonitor(l.deps, l.options, l.tracker).run(ctx) })
	}
	parts.Wait()
	stopTracking()
	tracker.Wait()
}

// awaitStoredState reports whether what earlier leaders left has been read, before
// ctx ended. Until then a pass could delete an object that another trigger holds.
func (l *leadership) awaitStoredState(ctx context.Context) bool {
	err := wait.PollUntilContextCancel(ctx, syncInterval, true, func(context.Context) (bool, error) {
		return l.inventories.Synced() && l.tracker.Synced(), nil
	})
	if err != nil {
		return false
	}
	for _, policy := range l.inventories.Policies() {
		for inv := range l.inventories.OfPolicy(policy) {
			l.runner.Holders.AddStored(&inv.Spec)
		}
	}
	select {
	case <-l.history.Loaded():
		return true
	case <-ctx.Done():
		return false
	}
}

// work does all that is due for a key.
func (l *leadership) work(ctx context.Context, key inventory.Key) {
	l.wantScheduledResync(key)
	items := l.tracker.Open(key)
	if len(items) == 0 {
		return
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("policy", key.Policy.String())
	if !key.WholePolicy() {
		log = log.WithValues("trigger", key.Trigger().String())
	}
	ctx = logr.NewContext(ctx, log)

	r := l.newReconciler(key)
	for _, result := range r.reconcile(ctx, items) {
		r.record(ctx, result)
	}
}

// wantScheduledResync adds to a key's work a resync whose time has come.
func (l *leadership) wantScheduledResync(key inventory.Key) {
	var due requests.Resync
	if key.WholePolicy() {
		due.Cause = l.finder.Due(key.Policy)
	} else if trigger, drifted := l.drift.Due(key); drifted {
		due.Trigger, due.Cause = trigger, pass.Repair
	}
	if due.Cause != 0 {
		due.Policy = l.policyReference(key.Policy)
		l.tracker.Want(due)
	}
}

func (l *leadership) policyReference(policy engine.Key) sluicev1.PolicyReference {
	return resync.Reference(l.deps.Policies.Snapshot(), policy)
}
