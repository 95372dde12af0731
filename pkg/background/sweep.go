package background

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// sweeper goes through a policy's existing triggers and its inventories, and asks
// for their passes: when the policy changes, when a term starts, and periodically.
type sweeper struct {
	*term
	policies workqueue.TypedRateLimitingInterface[engine.Key]
	started  atomic.Bool

	mu     sync.Mutex
	wanted map[engine.Key]sweep
}

// sweep is what is wanted for one policy.
type sweep struct {
	// why holds policyChanged, periodic, both or neither.
	why cause
	// early says that the policy's webhook may not be in force yet.
	early bool
	// newest is set for a recheck, which is due at recheckAt. It holds the latest
	// resource version that the backfill saw of each kind.
	newest    map[schema.GroupKind]uint64
	recheckAt time.Time
}

func newSweeper(t *term) *sweeper {
	s := &sweeper{term: t, wanted: map[engine.Key]sweep{}, policies: workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[engine.Key](t.options.RetryInitial, t.options.RetryMax))}
	t.inventories.OnChange(s.catchUp)
	return s
}

// catchUp deals with an inventory that reached the cache after its policy's sweep.
func (s *sweeper) catchUp(_, inv *sluicev1.Inventory) {
	if inv == nil || !s.started.Load() {
		return
	}
	key, snapshot := inventory.KeyOfObject(inv), s.deps.Policies.Snapshot()
	entry, _ := snapshot.Entry(key.Policy)
	// What a pass tried and failed at is retried with backoff, and not from here.
	failing := slices.ContainsFunc(inv.Spec.Objects, func(e inventory.Entry) bool { return e.State != sluicev1.EntryApplied })
	if !failing && (entry.Program != nil || snapshot.Deleted(key.Policy)) && pass.Outdated(entry.Program, &inv.Spec) {
		s.ask(key, engine.Ref(inv.Spec.Trigger), policyChanged, 0)
	}
}

// run sweeps until ctx ends. Changes is a subscription to the policies.
func (s *sweeper) run(ctx context.Context, changes <-chan struct{}) {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer s.policies.ShutDown()
	s.history.update(s.deps.Policies.Snapshot())
	if !cache.WaitForCacheSync(ctx.Done(), s.inventories.Synced) {
		return
	}
	s.started.Store(true)
	for range s.options.SweepWorkers {
		workers.Go(func() {
			for s.sweepNext(ctx) {
			}
		})
	}
	ticker := time.NewTicker(s.options.Interval)
	defer ticker.Stop()
	s.wantAll(true)
	for {
		for _, policy := range s.history.update(s.deps.Policies.Snapshot()) {
			s.want(policy, policyChanged, true)
		}
		select {
		case <-ctx.Done():
			return
		case <-changes:
		case <-ticker.C:
			s.wantAll(false)
		}
	}
}

func (s *sweeper) wantAll(early bool) {
	recorded := s.inventories.Policies()
	for _, policy := range recorded {
		s.want(policy, periodic, early)
	}
	for _, entry := range s.deps.Policies.Snapshot().Entries() {
		if entry.Program != nil && slices.ContainsFunc(entry.Program.Rules, pass.Backfills) && !slices.Contains(recorded, entry.Key) {
			s.want(entry.Key, periodic, early)
		}
	}
	s.history.forget(func(policy engine.Key) bool { return slices.Contains(recorded, policy) })
}

func (s *sweeper) want(policy engine.Key, why cause, early bool) {
	s.edit(policy, func(w *sweep) { w.why, w.early = w.why|why, w.early || early })
	s.policies.Add(policy)
}

func (s *sweeper) edit(policy engine.Key, change func(*sweep)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.wanted[policy]
	if change(&w); w.why == 0 && w.newest == nil {
		delete(s.wanted, policy)
	} else {
		s.wanted[policy] = w
	}
}

func (s *sweeper) sweepNext(ctx context.Context) bool {
	policy, shutdown := s.policies.Get()
	if shutdown || ctx.Err() != nil {
		return false
	}
	defer s.policies.Done(policy)
	ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("policy", policy.String()))
	var w sweep
	s.edit(policy, func(held *sweep) {
		w.why, w.early, held.why, held.early = held.why, held.early, 0, false
		if left := time.Until(held.recheckAt); left > 0 {
			s.policies.AddAfter(policy, left)
		} else {
			w.newest, held.newest = held.newest, nil
		}
	})
	snapshot := s.deps.Policies.Snapshot()
	entry, _ := snapshot.Entry(policy)
	asked, err := s.backfill(ctx, snapshot, entry, w)
	s.revisit(ctx, snapshot, policy, w.why, asked)
	if err != nil || w.why != 0 {
		s.noteOutcome(ctx, inventory.Key{Policy: policy}, err, func() { s.policies.Add(policy) })
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		s.policies.Forget(policy)
	default:
		retry := periodic // which patches nothing a second time
		if len(asked) == 0 && w.why != 0 {
			retry = w.why
		}
		s.edit(policy, func(held *sweep) { held.why |= retry })
		s.policies.AddRateLimited(policy)
	}
	return true
}

// backfill asks for a pass for each existing trigger, and returns the names of their inventories.
func (s *sweeper) backfill(ctx context.Context, snapshot *policycache.Snapshot, entry policycache.Entry, w sweep) (asked map[string]bool, failed error) {
	if entry.Program == nil || w.why == 0 && w.newest == nil {
		return nil, nil
	}
	rules := slices.DeleteFunc(slices.Clone(entry.Program.Rules), func(rule *engine.Rule) bool { return !pass.Backfills(rule) })
	if len(rules) == 0 {
		return nil, nil
	}
	asked = map[string]bool{}
	policy, newest := records.Policy(entry.Program), map[schema.GroupKind]uint64{}
	lister := pass.Lister{Engine: s.deps.Engine, Cluster: s.deps.Cluster, Filter: s.deps.Filter}
	for object, err := range lister.Triggers(ctx, snapshot.All(), rules...) {
		if err != nil {
			failed = errors.Join(failed, err)
			continue
		}
		if now, _ := s.deps.Policies.Snapshot().Entry(entry.Key); now.UID != entry.UID || now.Generation != entry.Generation {
			return asked, nil // the newer policy has a sweep of its own
		}
		trigger, kind := apply.ReferenceTo(object), object.GroupVersionKind().GroupKind()
		key, why := inventory.KeyOf(policy, trigger), w.why|backfill
		version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // a kind with other versions gets no recheck
		newest[kind] = max(newest[kind], version)
		if w.why == 0 {
			// A trigger that admission saw has had its work, so this must be safe to repeat.
			if why |= periodic; version <= w.newest[kind] || s.inventories.Has(s.options.Namespace, key) {
				continue
			}
		}
		if name := key.ObjectName(); !asked[name] { // two rules may match two versions of one object
			if asked[name] = true; s.asks.addWhenRoom(ctx, key, engine.Ref(trigger), why) != nil {
				return asked, nil
			}
		}
	}
	if w.early {
		s.edit(entry.Key, func(held *sweep) { held.newest, held.recheckAt = newest, time.Now().Add(s.options.BackfillRecheck) })
		s.policies.AddAfter(entry.Key, s.options.BackfillRecheck)
	}
	return asked, failed
}

// revisit asks for a pass for each of a policy's inventories that needs one, and
// that the backfill did not ask for.
func (s *sweeper) revisit(ctx context.Context, snapshot *policycache.Snapshot, policy engine.Key, why cause, asked map[string]bool) {
	if why == 0 {
		return
	}
	entry, _ := snapshot.Entry(policy)
	var held []*sluicev1.Inventory
	for _, inv := range s.inventories.OfPolicy(policy) {
		key := inventory.KeyOfObject(inv)
		switch part := inventory.IsPart(inv); {
		case why.Has(periodic) && s.inventories.IsStray(inv):
			if s.asks.addWhenRoom(ctx, key, engine.Ref(inv.Spec.Trigger), periodic) != nil {
				return
			}
		case entry.Program == nil && (!snapshot.Deleted(policy) || inv.Spec.DefinitionUID != snapshot.Definition(policy.Kind)):
			if !part {
				held = append(held, inv)
			}
		case asked[key.ObjectName()]:
		case why.Has(periodic) && !part, pass.Outdated(entry.Program, &inv.Spec):
			if s.asks.addWhenRoom(ctx, key, engine.Ref(inv.Spec.Trigger), why) != nil {
				return
			}
		}
	}
	if len(held) > 0 {
		s.reportHeld(ctx, entry, held)
	}
}

// reportHeld tells of objects that are neither repaired nor removed, for want of their policy.
func (s *sweeper) reportHeld(ctx context.Context, entry policycache.Entry, held []*sluicev1.Inventory) {
	objects := 0
	for _, inv := range held {
		objects += int(inv.Spec.Count)
	}
	note := fmt.Sprintf("the policy went with its CRD, so its %d generated objects are kept; apply it again, or run sluice inventory prune", objects)
	if entry.Err != nil {
		note = fmt.Sprintf("the policy does not compile, so its %d generated objects are kept as they are", objects)
	}
	logr.FromContextOrDiscard(ctx).Info("Generated objects are held back", "detail", note)
	policy := held[0].Spec.Policy
	s.deps.Events.PolicyError(&engine.Program{Key: inventory.KeyOfObject(held[0]).Policy, APIVersion: policy.APIVersion, UID: policy.UID}, engine.Ref{}, note)
}
