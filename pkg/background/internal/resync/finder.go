// Package resync finds the work that no request asks for: backfills, what follows
// from the edit or removal of a policy, objects to adopt, and the periodic pass.
//
// It only finds work. Going through a whole policy is an item on the controller's
// queue like any other, and so is the resync of each trigger that it turns up. A
// resync is spared if lists show that it would write nothing.
package resync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/history"
	"sluice.dev/sluice/pkg/background/internal/listed"
	"sluice.dev/sluice/pkg/background/internal/queue"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// Cluster is where triggers and generated objects are listed.
type Cluster interface {
	listed.Cluster
	pass.Catalog
	Metadata() metadata.Interface
}

// Events tells a policy's owner of objects that are left as they are. It must not block.
type Events interface {
	PolicyError(program *engine.Program, trigger engine.Ref, note string)
	RuleError(rule *engine.Rule, trigger engine.Ref, note string)
}

// Config is what a Finder works with.
type Config struct {
	Engine      *engine.Engine
	Cluster     Cluster
	Policies    history.Policies
	Filter      pass.Filter
	Events      Events
	Inventories *inventory.Cache
	Holders     *inventory.Holders
	History     *history.History
	Tracker     *requests.Tracker
	Queue       *queue.Queue
	// Key is the one that passes make fingerprints with.
	Key records.HashKey
	// Checked is told of the steps of each resync that is spared. It must not block.
	Checked func(pass.Checked)

	// Interval is the time between periodic passes.
	Interval time.Duration
	// RecheckAfter is how long after a backfill its triggers are listed again.
	RecheckAfter time.Duration
	// Timeout bounds the search for one rule's objects, and the check of one trigger.
	Timeout time.Duration
	// RightsInterval is how often a search that lacks a right is tried again.
	RightsInterval time.Duration
}

// Finder is safe for concurrent use, and good for one Run.
type Finder struct {
	config Config
	// seen holds the policies as Run last saw them.
	seen    map[engine.Key]policyState
	started atomic.Bool

	mu sync.Mutex
	// scheduled holds the causes for which policies are to be gone through later, and when.
	scheduled map[engine.Key]map[pass.Cause]time.Time
	// backfills holds the latest one of each policy, until it has been rechecked.
	backfills map[engine.Key]*backfill
}

// policyState is what makes a policy worth going through when it changes.
type policyState struct {
	uid        types.UID
	generation int64
	compiles   bool
}

// New returns a finder. Call it before the cache of inventories is run.
func New(config Config) *Finder {
	f := &Finder{
		config:    config,
		seen:      map[engine.Key]policyState{},
		scheduled: map[engine.Key]map[pass.Cause]time.Time{},
		backfills: map[engine.Key]*backfill{},
	}
	f.changedPolicies()
	config.Inventories.OnChange(f.inventoryChanged)
	return f
}

// Run asks for each policy to be gone through: at the start, when it changes, and
// periodically. Changes is a subscription to the policies. Each value on resyncs has
// the synchronized objects checked. The inventories must be cached by now.
func (f *Finder) Run(ctx context.Context, changes, resyncs <-chan struct{}) {
	select {
	case <-ctx.Done():
		return
	case <-f.config.History.Loaded():
	}
	f.started.Store(true)
	f.askForAll(pass.Periodic | pass.Adopt)
	ticker := time.NewTicker(f.config.Interval)
	defer ticker.Stop()
	for {
		for _, policy := range f.changedPolicies() {
			f.ask(policy, pass.PolicyChanged|pass.Adopt)
		}
		select {
		case <-ctx.Done():
			return
		case <-changes:
		case <-resyncs:
			f.askForAll(pass.Repair)
		case <-ticker.C:
			f.askForAll(pass.Periodic)
		}
	}
}

// HistoryChanged takes note that the history has news of a policy.
func (f *Finder) HistoryChanged(policy engine.Key) { f.ask(policy, pass.Removal|pass.Adopt) }

// changedPolicies returns those that differ from when it was last called.
func (f *Finder) changedPolicies() []engine.Key {
	snapshot := f.config.Policies.Snapshot()
	var changed []engine.Key
	for _, entry := range snapshot.Entries() {
		state := policyState{uid: entry.UID, generation: entry.Generation, compiles: entry.Program != nil}
		if f.seen[entry.Key] != state {
			f.seen[entry.Key] = state
			changed = append(changed, entry.Key)
		}
	}
	for key, state := range f.seen {
		if _, exists := snapshot.Entry(key); exists {
			continue
		}
		// It may take a later snapshot to say that a policy did not go with its CRD.
		switch {
		case snapshot.Deleted(key):
			delete(f.seen, key)
		case state == policyState{}:
			continue
		default:
			f.seen[key] = policyState{}
		}
		changed = append(changed, key)
	}
	return changed
}

func (f *Finder) askForAll(cause pass.Cause) {
	for _, policy := range slices.Concat(f.config.Inventories.Policies(), f.config.History.WithRemovals()) {
		f.ask(policy, cause)
	}
	for _, program := range f.config.Policies.Snapshot().All().Programs() {
		if slices.ContainsFunc(program.Rules, (*engine.Rule).IsBackground) {
			f.ask(program.Key, cause)
		}
	}
}

// ask has a policy gone through.
func (f *Finder) ask(policy engine.Key, cause pass.Cause) {
	f.config.Tracker.Resync(requests.Resync{Policy: Reference(f.config.Policies.Snapshot(), policy), Cause: cause})
}

// askLater is ask after a delay. It replaces an earlier call for the same cause.
func (f *Finder) askLater(policy engine.Key, cause pass.Cause, delay time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scheduled[policy] == nil {
		f.scheduled[policy] = map[pass.Cause]time.Time{}
	}
	f.scheduled[policy][cause] = time.Now().Add(delay)
	f.config.Queue.AddAfter(inventory.Key{Policy: policy}, queue.Listing, delay)
}

// Due returns the scheduled causes whose time has come. Call it whenever a policy's key has its turn.
func (f *Finder) Due(policy engine.Key) pass.Cause {
	f.mu.Lock()
	defer f.mu.Unlock()
	var due pass.Cause
	maps.DeleteFunc(f.scheduled[policy], func(cause pass.Cause, at time.Time) bool {
		if left := time.Until(at); left > 0 {
			f.config.Queue.AddAfter(inventory.Key{Policy: policy}, queue.Listing, left)
			return false
		}
		due |= cause
		return true
	})
	if len(f.scheduled[policy]) == 0 {
		delete(f.scheduled, policy)
	}
	return due
}

// Reference identifies a policy, as far as a snapshot knows it.
func Reference(snapshot *policycache.Snapshot, policy engine.Key) sluicev1.PolicyReference {
	entry, _ := snapshot.Entry(policy)
	if entry.Program != nil {
		return records.Policy(entry.Program)
	}
	return sluicev1.PolicyReference{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name, UID: entry.UID}
}

// Find goes through a policy, and asks for the resyncs that it needs. With an
// error it returns the causes that are still to be dealt with.
func (f *Finder) Find(ctx context.Context, policy engine.Key, cause pass.Cause) (unfinished pass.Cause, _ error) {
	snapshot := f.config.Policies.Snapshot()
	entry, _ := snapshot.Entry(policy)
	s := &sweep{Config: &f.config, key: policy, snapshot: snapshot, policy: entry, claimed: sets.New[inventory.Sum]()}
	s.checks = s.newChecks(cause)
	if left := f.config.History.GraceLeft(policy); left > 0 {
		f.askLater(policy, pass.Removal|pass.Adopt, left)
	}

	var adoptErr error
	if cause.Has(pass.Adopt) {
		var lacksRight bool
		if lacksRight, adoptErr = s.adopt(ctx); lacksRight {
			f.askLater(policy, pass.Adopt, f.config.RightsInterval)
		}
	}
	backfillErr := f.backfill(ctx, s, cause)
	revisitErr := s.revisit(ctx, cause)

	if adoptErr != nil {
		unfinished |= pass.Adopt
	}
	if backfillErr != nil || revisitErr != nil {
		unfinished |= cause &^ pass.Adopt
	}
	return unfinished, errors.Join(adoptErr, backfillErr, revisitErr)
}

// sweep is one run through a policy.
type sweep struct {
	*Config
	key      engine.Key
	snapshot *policycache.Snapshot
	// policy is zero if it does not exist.
	policy policycache.Entry
	// claimed holds the keys that have their resync already, or need none.
	claimed sets.Set[inventory.Sum]
	// checks is nil if no resync is to be spared.
	checks *checks
}

// askOnce asks for a trigger's resync, unless this sweep has. It waits while the policy's backlog is full.
func (s *sweep) askOnce(ctx context.Context, resync requests.Resync) error {
	if !s.claim(resync) {
		return nil
	}
	return s.ask(ctx, resync)
}

// claim reports whether this sweep meets a resync's key for the first time.
func (s *sweep) claim(resync requests.Resync) bool {
	sum := inventory.KeyOf(resync.Policy, sluicev1.ObjectReference(resync.Trigger)).Sum()
	first := !s.claimed.Has(sum)
	s.claimed.Insert(sum)
	return first
}

func (s *sweep) ask(ctx context.Context, resync requests.Resync) error {
	if err := s.Queue.WaitForRoom(ctx, s.key); err != nil {
		return err
	}
	s.Tracker.Resync(resync)
	return nil
}

// superseded reports whether the policy has changed since, and so has a newer sweep coming.
func (s *sweep) superseded() bool {
	now, _ := s.Policies.Snapshot().Entry(s.key)
	return now.UID != s.policy.UID || now.Generation != s.policy.Generation
}
