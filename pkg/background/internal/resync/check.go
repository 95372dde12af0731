package resync

import (
	"cmp"
	"context"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/listed"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// This file spares the resyncs that lists show to have nothing to do.

// fewTriggers is the number of triggers up to which each is read by itself. Their
// kind may have many pages.
const fewTriggers = 4

// checks holds what a sweep has listed.
type checks struct {
	checker pass.Checker
	lookups *listed.Lookups
}

// newChecks returns nil for a sweep that follows a change of the policy, since most
// of its resyncs have work.
func (s *sweep) newChecks(cause pass.Cause) *checks {
	if s.policy.Program == nil || cause.Has(pass.PolicyChanged) || !cause.Has(pass.Periodic|pass.Repair) {
		return nil
	}
	lookups := listed.NewLookups(s.Cluster, s.key.Namespace)
	return &checks{lookups: lookups, checker: pass.Checker{
		Engine:  s.Engine.WithCluster(lookups),
		Cluster: lookups,
		Objects: listed.NewGenerated(s.Cluster, s.key),
		Holders: s.Holders,
		Key:     s.Key,
	}}
}

// askUnlessUnchanged is askOnce for a trigger that has been read.
func (s *sweep) askUnlessUnchanged(ctx context.Context, resync requests.Resync, stored pass.StoredTrigger) error {
	if s.claim(resync) && !s.unchanged(ctx, resync, stored) {
		return s.ask(ctx, resync)
	}
	return nil
}

// unchanged reports whether a resync is known to have nothing to write.
func (s *sweep) unchanged(ctx context.Context, resync requests.Resync, stored pass.StoredTrigger) bool {
	if s.checks == nil {
		return false
	}
	key := inventory.KeyOf(resync.Policy, sluicev1.ObjectReference(resync.Trigger))
	inv, whole := s.Inventories.Whole(key)
	if !whole {
		return false
	}
	// A resync reads the trigger in the version that is recorded.
	if recorded := inv.Spec.Trigger.APIVersion; recorded != "" && stored.Object != nil && stored.Object.GetAPIVersion() != recorded {
		return false
	}
	options := pass.Options{
		Key:         key,
		Set:         s.snapshot.All(),
		Definition:  s.snapshot.Definition(s.key.Kind),
		Backfilling: s.History.Backfilling(s.policy.Program),
		Filter:      s.Filter,
	}
	situation := pass.Situation{
		Cause:     resync.Cause,
		Program:   s.policy.Program,
		Removed:   func(rule string) pass.RemovedRule { return s.History.Removed(s.key, s.policy, rule) },
		Inventory: inv,
		Trigger:   cmp.Or(engine.Ref(inv.Spec.Trigger), resync.Trigger),
		Stored:    stored,
		Exempt:    s.Filter.ExemptsObject(resync.Trigger.GroupVersionKind(), resync.Trigger.Namespace, resync.Trigger.Name),
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	declined := s.checks.lookups.Declined()
	steps, unchanged := s.checks.checker.Check(ctx, options, situation)
	if !unchanged || s.checks.lookups.Declined() != declined {
		return false
	}
	for _, step := range steps {
		s.Checked(step)
	}
	return true
}

// triggersOfKind holds the names and UIDs of triggers that have an inventory.
type triggersOfKind map[types.NamespacedName]types.UID

// checkAll reads some triggers of a kind, and asks for the resyncs that may have work.
func (s *sweep) checkAll(ctx context.Context, kind engine.Ref, triggers triggersOfKind, cause pass.Cause) error {
	resyncFor := func(name types.NamespacedName) requests.Resync {
		trigger := kind
		trigger.Namespace, trigger.Name, trigger.UID = name.Namespace, name.Name, triggers[name]
		return requests.Resync{Policy: Reference(s.snapshot, s.key), Trigger: trigger, Cause: cause}
	}
	read := s.listEach
	if len(triggers) <= fewTriggers {
		read = s.getEach
	}
	for name, stored := range read(ctx, kind, triggers) {
		if s.superseded() {
			break
		}
		if err := s.askUnlessUnchanged(ctx, resyncFor(name), stored); err != nil {
			return err
		}
		delete(triggers, name)
	}
	// The resyncs of the triggers that could not be read try again, and report what fails.
	for name := range triggers {
		if err := s.askOnce(ctx, resyncFor(name)); err != nil {
			return err
		}
	}
	return nil
}

// getEach yields the triggers that can be read, with a call for each.
func (s *sweep) getEach(ctx context.Context, kind engine.Ref, triggers triggersOfKind) iter.Seq2[types.NamespacedName, pass.StoredTrigger] {
	return func(yield func(types.NamespacedName, pass.StoredTrigger) bool) {
		for name := range triggers {
			kind.Namespace, kind.Name = name.Namespace, name.Name
			stored, err := pass.ReadTrigger(ctx, s.Cluster, kind)
			if err == nil && !yield(name, stored) {
				return
			}
		}
	}
}

// listEach yields the triggers that a list shows, and then the others as gone. It ends at an error.
func (s *sweep) listEach(ctx context.Context, kind engine.Ref, triggers triggersOfKind) iter.Seq2[types.NamespacedName, pass.StoredTrigger] {
	return func(yield func(types.NamespacedName, pass.StoredTrigger) bool) {
		resource, err := s.Cluster.ResourceFor(ctx, kind.APIVersion, kind.Kind)
		if err != nil {
			return
		}
		unseen := sets.KeySet(triggers)
		objects := s.Cluster.Dynamic().Resource(resource.Resource)
		list := objects.List
		if resource.Namespaced {
			list = objects.Namespace(cmp.Or(s.key.Namespace, commonNamespace(triggers))).List
		}
		for page, err := range cluster.Pages(ctx, list, metav1.ListOptions{Limit: cluster.PageSize}) {
			if err != nil {
				return
			}
			for i := range page.Items {
				object := &page.Items[i]
				name := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
				if unseen.Has(name) && !yield(name, pass.StoredTrigger{Object: object}) {
					return
				}
				unseen.Delete(name)
			}
		}
		for name := range unseen {
			if !yield(name, pass.StoredTrigger{Gone: name.Name != ""}) {
				return
			}
		}
	}
}

// commonNamespace returns the namespace that all triggers are in, or "" if there is none.
func commonNamespace(triggers triggersOfKind) string {
	namespaces := sets.New[string]()
	for name := range triggers {
		namespaces.Insert(name.Namespace)
	}
	if namespaces.Len() != 1 {
		return ""
	}
	return namespaces.UnsortedList()[0]
}

func resyncOf(spec *sluicev1.InventorySpec, cause pass.Cause) requests.Resync {
	return requests.Resync{Policy: spec.Policy, Trigger: engine.Ref(spec.Trigger), Cause: cause}
}
