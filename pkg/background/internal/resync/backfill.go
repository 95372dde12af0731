package resync

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// backfill is a complete listing of a policy's existing triggers. The policy's
// webhook may not have been in force yet, so they are listed once more a little later.
type backfill struct {
	uid        types.UID
	generation int64
	// newest is nil once that recheck is done.
	newest newestVersions
}

// newestVersions holds the latest resource version that a listing saw of each kind.
type newestVersions map[schema.GroupKind]uint64

// backfill asks for a resync of each existing trigger, if the causes call for that.
func (f *Finder) backfill(ctx context.Context, s *sweep, cause pass.Cause) error {
	program := s.policy.Program
	if program == nil || !slices.ContainsFunc(program.Rules, pass.Backfills) {
		f.setBackfill(s.key, nil)
		return nil
	}
	each := pass.Backfill
	if s.History.Backfilling(program) {
		each |= pass.FirstBackfill
	}
	switch {
	case cause.Has(pass.PolicyChanged | pass.Periodic):
		newest, err := s.listTriggers(ctx, each|cause&(pass.PolicyChanged|pass.Periodic), nil)
		// Adopt marks the start of a leadership, when no webhook need be in force either.
		recheck := cause.Has(pass.PolicyChanged|pass.Adopt|pass.Recheck) || each.Has(pass.FirstBackfill)
		if err == nil && recheck && !s.superseded() {
			f.setBackfill(s.key, &backfill{uid: program.UID, generation: program.Generation, newest: newest})
			f.askLater(s.key, pass.Recheck, s.RecheckAfter)
		}
		return err
	case cause.Has(pass.Recheck):
		return f.recheck(ctx, s, each)
	}
	return nil
}

// recheck lists the triggers that were written after a backfill had passed them.
// Once all of them have had their resync, the backfill is complete.
func (f *Finder) recheck(ctx context.Context, s *sweep, each pass.Cause) error {
	f.mu.Lock()
	last := f.backfills[s.key]
	f.mu.Unlock()
	if last == nil || last.uid != s.policy.UID || last.generation != s.policy.Generation {
		return nil
	}
	if last.newest != nil {
		if _, err := s.listTriggers(ctx, each, last.newest); err != nil || s.superseded() {
			return err
		}
		last.newest = nil
	}
	if each.Has(pass.FirstBackfill) {
		if s.Tracker.Backfilling(s.key) {
			f.askLater(s.key, pass.Recheck, s.RecheckAfter)
			return nil
		}
		s.History.MarkBackfilled(s.policy.Program)
	}
	f.setBackfill(s.key, nil)
	return nil
}

func (f *Finder) setBackfill(policy engine.Key, b *backfill) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b == nil {
		delete(f.backfills, policy)
	} else {
		f.backfills[policy] = b
	}
}

// listTriggers asks for a resync of each stored trigger. Given what an earlier
// listing saw, it asks only for later ones that have no inventory.
func (s *sweep) listTriggers(ctx context.Context, cause pass.Cause, earlier newestVersions) (newestVersions, error) {
	program := s.policy.Program
	policy := records.Policy(program)
	rules := slices.DeleteFunc(slices.Clone(program.Rules), func(rule *engine.Rule) bool { return !pass.Backfills(rule) })
	lister := pass.Lister{Engine: s.Engine, Cluster: s.Cluster, Filter: s.Filter}
	newest := newestVersions{}
	var failed error
	for object, err := range lister.Triggers(ctx, s.snapshot.All(), rules...) {
		if err != nil {
			failed = errors.Join(failed, err)
			continue
		}
		if s.superseded() {
			return nil, nil
		}
		trigger, kind := apply.ReferenceTo(object), object.GroupVersionKind().GroupKind()
		version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // a kind with other versions gets no recheck
		newest[kind] = max(newest[kind], version)
		if earlier != nil && (version <= earlier[kind] || s.Inventories.Has(s.Namespace, inventory.KeyOf(policy, trigger))) {
			continue
		}
		// Two rules may match two versions of one object.
		if err := s.askOnce(ctx, requests.Resync{Policy: policy, Trigger: engine.Ref(trigger), Cause: cause}); err != nil {
			return nil, err
		}
	}
	return newest, failed
}
