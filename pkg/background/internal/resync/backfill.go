package resync

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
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

// newestVersions holds the latest resource version that a listing saw of each resource.
type newestVersions map[engine.APIResource]uint64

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
	resources, failed := lister.Resources(ctx, rules)
	newest := newestVersions{}
	for _, resource := range resources {
		for object, err := range s.objectsOf(ctx, resource, earlier) {
			if err != nil {
				failed = errors.Join(failed, fmt.Errorf("listing %s: %w", resource.Resource.GroupResource(), err))
				break
			}
			if s.superseded() {
				return nil, nil
			}
			newest[resource] = max(newest[resource], versionOf(object))
			if s.Filter.ExemptsObject(resource.Kind, object.GetNamespace(), object.GetName()) || !lister.Wanted(ctx, s.snapshot.All(), rules, object) {
				continue
			}
			trigger := apply.ReferenceTo(object)
			if earlier != nil && s.Inventories.Has(inventory.KeyOf(policy, trigger)) {
				continue
			}
			resync := requests.Resync{Policy: policy, Trigger: engine.Ref(trigger), Cause: cause}
			if err := s.askUnlessUnchanged(ctx, resync, pass.StoredTrigger{Object: object}); err != nil {
				return nil, err
			}
		}
	}
	return newest, failed
}

// objectsOf yields a resource's objects, or only those that are newer than an earlier listing.
func (s *sweep) objectsOf(ctx context.Context, resource engine.APIResource, earlier newestVersions) iter.Seq2[*unstructured.Unstructured, error] {
	objects := s.Cluster.Dynamic().Resource(resource.Resource).Namespace(s.key.Namespace)
	if earlier == nil {
		return cluster.Objects(ctx, objects, cluster.PageSize)
	}
	metadataClient := s.Cluster.Metadata().Resource(resource.Resource).Namespace(s.key.Namespace)
	return cluster.ObjectsWhere(ctx, objects, metadataClient, func(object metav1.Object) bool { return versionOf(object) > earlier[resource] })
}

// versionOf returns 0 for a resource version that is no number. Such a kind gets no recheck.
func versionOf(object metav1.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}
