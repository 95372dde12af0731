package resync

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// This file finds the stored triggers of objects that are to be adopted.

// assignToStoredTriggers pages through the triggers of one kind, and gives each its candidates.
func (a *adoption) assignToStoredTriggers(ctx context.Context, kind engine.Ref, candidates []*candidate) error {
	if a.removed() {
		return nil
	}
	resource, err := a.Cluster.ResourceFor(ctx, kind.APIVersion, kind.Kind)
	if meta.IsNoMatchError(err) { // the labels may be older than the cluster's API versions
		resource, err = a.Cluster.ResourceFor(ctx, "", kind.Kind)
	}
	if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	if err != nil || !a.mayTrigger(resource) {
		for _, c := range candidates {
			c.Written = false // nothing shows that their triggers are gone
		}
		return nil
	}

	byUID, byName := map[types.UID][]*candidate{}, map[types.NamespacedName][]*candidate{}
	for _, c := range candidates {
		name := types.NamespacedName{Namespace: c.trigger.Namespace, Name: c.trigger.Name}
		byUID[c.trigger.UID] = append(byUID[c.trigger.UID], c)
		byName[name] = append(byName[name], c)
	}
	err = a.eachMetadata(ctx, resource, "", func(object metav1.Object) error {
		name := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		return a.assign(ctx, refTo(resource, object), slices.Concat(byUID[object.GetUID()], byName[name]))
	})
	if err != nil {
		return err
	}
	return a.assignToRestoredTriggers(ctx, resource, candidates)
}

// mayTrigger reports whether the rule can have triggers of a kind. Anyone may write labels.
func (a *adoption) mayTrigger(resource engine.APIResource) bool {
	if a.key.Namespace != "" && !resource.Namespaced {
		return false
	}
	return slices.ContainsFunc(a.Rule.Subscriptions, func(s engine.Subscription) bool {
		s.Version, s.Subresource = "*", "" // the labels may be older than the rule
		return s.Selects(resource, "")
	})
}

// assignToRestoredTriggers finds the triggers of objects whose labels hold a UID from
// before a restore. Only what the rule renders for a trigger can tie the two together.
func (a *adoption) assignToRestoredTriggers(ctx context.Context, resource engine.APIResource, candidates []*candidate) error {
	byID, namespaces := map[inventory.ID]*candidate{}, sets.New[string]()
	for _, c := range candidates {
		if !c.assigned {
			byID[inventory.IDOf(c.Entry)] = c
			namespaces.Insert(c.trigger.Namespace)
		}
	}
	if len(byID) == 0 {
		return nil
	}
	triggers := a.Cluster.Dynamic().Resource(resource.Resource).Namespace(a.key.Namespace)
	for trigger, err := range cluster.Objects(ctx, triggers, cluster.PageSize) {
		if err != nil {
			return err
		}
		if a.recordedTriggers.Has(trigger.GetUID()) || !namespaces.Has(trigger.GetNamespace()) {
			continue
		}
		rendered, err := a.render(ctx, trigger)
		if err != nil {
			return err
		}
		var own []*candidate
		for _, id := range rendered {
			c := byID[id]
			if c != nil && c.trigger.Namespace == trigger.GetNamespace() {
				own = append(own, c)
			}
		}
		if err := a.assign(ctx, refTo(resource, trigger), own); err != nil {
			return err
		}
	}
	return nil
}

// render names what the rule would generate if the trigger were written now.
func (a *adoption) render(ctx context.Context, trigger *unstructured.Unstructured) ([]inventory.ID, error) {
	for _, input := range []engine.Input{
		{Operation: admissionv1.Create, Object: trigger},
		{Operation: admissionv1.Update, Object: trigger, OldObject: trigger},
	} {
		request, err := engine.NewRequest(input)
		if err != nil {
			return nil, nil //nolint:nilerr // An object that makes no request triggers nothing.
		}
		task := a.Engine.NewTask(ctx, a.snapshot.All(), a.Rule, request)
		if applies, err := task.Applies(); err == nil && applies != engine.Unmatched {
			return a.generatedIDs(task)
		}
	}
	return nil, nil
}

// generatedIDs names the objects of a task, even if it renders only some. It fails if the task
// gets no slot, since that does not show that the objects belong to no trigger.
func (a *adoption) generatedIDs(task *engine.Task) ([]inventory.ID, error) {
	defer task.Release()
	generation := task.Generate()
	if errors.Is(generation.Err, engine.ErrNoSlot) {
		return nil, generation.Err
	}
	var ids []inventory.ID
	for _, object := range generation.Objects {
		ids = append(ids, inventory.IDOf(inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object), Rule: a.Rule.Name}))
	}
	return ids, nil
}
