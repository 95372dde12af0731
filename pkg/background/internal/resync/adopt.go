package resync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/history"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// adopt looks for the objects that carry the labels of the policy's rules, and are
// in no inventory: Kyverno made them, or Sluice just before a crash. It hands each
// to a resync of its trigger, which checks that the rule really rendered it.
func (s *sweep) adopt(ctx context.Context) (lacksRight bool, _ error) {
	if s.policy.UID == "" && !s.snapshot.Deleted(s.key) {
		return false, nil // it may have gone with its CRD
	}
	var errs []error
	for _, search := range s.History.Searches(s.key, s.policy, s.snapshot.Definition(s.key.Kind)) {
		a := &adoption{sweep: s, Search: search, recordedTriggers: sets.New[types.UID]()}
		for _, err := range a.run(ctx) {
			// A rule can work without the right to list, so that is no failure of the policy.
			if apierrors.IsForbidden(err) {
				logr.FromContextOrDiscard(ctx).V(1).Info("Cannot adopt all existing objects yet", "rule", search.Rule.Name, "reason", err.Error())
				lacksRight = true
			} else {
				errs = append(errs, err)
			}
		}
	}
	return lacksRight, errors.Join(errs...)
}

// adoption is the search for one rule's unrecorded objects.
type adoption struct {
	*sweep
	history.Search
	// recordedTriggers holds those that have an object in an inventory.
	recordedTriggers sets.Set[types.UID]
}

// candidate is an object that has the rule's labels, and is in no inventory.
type candidate struct {
	apply.Found
	// trigger is what its labels say.
	trigger engine.Ref
	// sinceEdit says that Sluice wrote it after the policy was created or last edited.
	sinceEdit bool
	// assigned says that a trigger has been found for it.
	assigned bool
}

func (c *candidate) object() engine.Ref { return engine.Ref(c.Entry.ObjectReference) }

// run goes on after an error, and returns them all.
func (a *adoption) run(ctx context.Context) []error {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	byTriggerKind, errs := a.candidates(ctx)
	var left []*candidate
	for kind, candidates := range byTriggerKind {
		err := a.assignToStoredTriggers(ctx, kind, candidates)
		if err == nil {
			err = a.assignToLostTriggers(ctx, candidates)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("finding the triggers of kind %s: %w", kind.Kind, err))
			continue
		}
		left = append(left, slices.DeleteFunc(candidates, func(c *candidate) bool { return c.assigned })...)
	}
	if len(errs) == 0 && !a.removed() {
		a.reportLeft(ctx, left)
	}
	return errs
}

func (a *adoption) removed() bool { return a.Rule.Program == nil }

// candidates returns the rule's, by the kind of their trigger.
func (a *adoption) candidates(ctx context.Context) (map[engine.Ref][]*candidate, []error) {
	byTriggerKind := map[engine.Ref][]*candidate{}
	owner := apply.Owner{Policy: a.key, Rule: a.Rule.Name}
	resources, errs := a.outputs(ctx)
	for resource, certain := range resources {
		err := a.eachMetadata(ctx, resource, owner.Selector().String(), func(object metav1.Object) error {
			if !owner.Made(object) {
				return nil
			}
			c := &candidate{
				Found:   apply.Describe(sluicev1.ObjectReference(refTo(resource, object)), a.Rule.Name, object, a.Since),
				trigger: apply.TriggerOf(object),
			}
			namesTrigger := c.trigger.Kind != "" && (c.trigger.UID != "" || c.trigger.Name != "")
			switch {
			case a.recorded(c.Entry):
				a.recordedTriggers.Insert(c.trigger.UID)
			case namesTrigger && object.GetDeletionTimestamp() == nil && !apply.Inherits(object):
				c.sinceEdit = apply.WrittenSince(object, a.policy.Edited)
				kind := engine.Ref{APIVersion: c.trigger.APIVersion, Kind: c.trigger.Kind}
				byTriggerKind[kind] = append(byTriggerKind[kind], c)
			}
			return nil
		})
		unlistable := apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err)
		if err != nil && (certain || !unlistable) {
			errs = append(errs, fmt.Errorf("listing the objects of kind %s: %w", resource.Kind.Kind, err))
		}
	}
	return byTriggerKind, errs
}

// recorded reports whether the rule holds an object already, for whichever trigger.
func (a *adoption) recorded(entry inventory.Entry) bool {
	return slices.ContainsFunc(a.Holders.Of(entry), func(h *inventory.Holder) bool { return h.Key.Policy == a.key && h.Rule == a.Rule.Name })
}

// outputs returns the resources to search, and for each whether the rule is
// known to generate it. A GeneratingPolicy may copy whatever it reads.
func (a *adoption) outputs(ctx context.Context) (certain map[engine.APIResource]bool, errs []error) {
	certain = map[engine.APIResource]bool{}
	seen := sets.New[schema.GroupKind]()
	add := func(resource engine.APIResource, known bool) {
		if kind := resource.Kind.GroupKind(); !seen.Has(kind) && (resource.Namespaced || a.key.Namespace == "") {
			certain[resource] = known
			seen.Insert(kind)
		}
	}
	for _, kind := range a.Rule.Generates {
		resource, err := a.Cluster.ResourceFor(ctx, kind.APIVersion, kind.Kind)
		if err == nil {
			add(resource, true)
		} else if !meta.IsNoMatchError(err) { // a kind that is not served has no objects
			errs = append(errs, fmt.Errorf("finding the kind %s: %w", kind.Kind, err))
		}
	}
	read := slices.Clone(a.Rule.Copies)
	for _, s := range a.Rule.Subscriptions {
		if a.Rule.Traits.ComputesFromLookups && s.Resource != "*" && s.Subresource == "" {
			read = append(read, s.KindSelector)
		}
	}
	for _, selector := range read {
		found, err := a.Cluster.Resolve(ctx, selector)
		if err != nil {
			errs = append(errs, fmt.Errorf("finding %s: %w", cmp.Or(selector.Resource, selector.Kind), err))
		}
		for _, resource := range found {
			add(resource.APIResource, false)
		}
	}
	return certain, errs
}

// assign asks for a resync of a trigger, with those candidates that no other has.
func (a *adoption) assign(ctx context.Context, trigger engine.Ref, candidates []*candidate) error {
	var found []apply.Found
	for _, c := range candidates {
		if c.assigned {
			continue
		}
		c.assigned = true
		if c.trigger.UID != trigger.UID {
			c.Entry.TriggerUID, c.Mislabelled, c.Written = trigger.UID, true, false
		}
		found = append(found, c.Found)
	}
	if len(found) == 0 {
		return nil
	}
	return a.ask(ctx, requests.Resync{Policy: Reference(a.snapshot, a.key), Trigger: trigger, Cause: pass.Adopt, Found: found})
}

// assignToLostTriggers deals with what Sluice made just before a crash, if its
// trigger or its rule has gone since. It leaves what the removal of a rule may have
// left behind on purpose.
func (a *adoption) assignToLostTriggers(ctx context.Context, candidates []*candidate) error {
	if !a.removed() && !a.Rule.FollowsTrigger {
		return nil
	}
	for _, c := range candidates {
		entry := c.Entry
		entry.Listed = a.Rule.CopiesLists
		mayBeAbandoned := fate.OutlivesRule(entry, a.Rule.Orphan) && (a.removed() || !c.sinceEdit)
		if !c.Written || c.trigger.UID == "" || mayBeAbandoned {
			continue
		}
		trigger := c.trigger
		trigger.Name = string(trigger.UID) // labels do not keep a trigger's name
		if err := a.assign(ctx, trigger, []*candidate{c}); err != nil {
			return err
		}
	}
	return nil
}

// reportLeft names the objects that have no trigger. Only a synchronizing rule
// would have removed them, so only then are they worth an Event.
func (a *adoption) reportLeft(ctx context.Context, left []*candidate) {
	const named = 5
	if len(left) == 0 {
		return
	}
	slices.SortFunc(left, func(a, b *candidate) int { return cmp.Compare(a.object().String(), b.object().String()) })
	var examples []string
	for _, c := range left[:min(len(left), named)] {
		examples = append(examples, c.object().String())
	}
	logr.FromContextOrDiscard(ctx).Info("Generated objects have no trigger, and are left alone", "rule", a.Rule.Name, "count", len(left), "examples", examples)
	if a.Rule.Synchronize {
		note := fmt.Sprintf("objects whose trigger is gone were neither adopted nor deleted (%d in all): %s", len(left), strings.Join(examples, ", "))
		a.Events.RuleError(a.Rule, left[0].object(), note)
	}
}

// eachMetadata pages through the metadata of a kind's objects, as far as the policy reaches.
func (a *adoption) eachMetadata(ctx context.Context, resource engine.APIResource, selector string, visit func(metav1.Object) error) error {
	objects := a.Cluster.Metadata().Resource(resource.Resource).Namespace(a.key.Namespace)
	options := metav1.ListOptions{LabelSelector: selector, Limit: cluster.LargePageSize}
	for page, err := range cluster.Pages(ctx, objects.List, options) {
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func refTo(resource engine.APIResource, object metav1.Object) engine.Ref {
	return engine.Ref{
		APIVersion: resource.Kind.GroupVersion().String(), Kind: resource.Kind.Kind,
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
}
