package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// ruleVersion is a generate rule in one generation of its policy.
type ruleVersion struct {
	policy     engine.Key
	uid        types.UID
	generation int64
	rule       string
}

// runAdoption looks once for the unrecorded objects of each generate rule that
// is loaded, until ctx ends.
func (t *term) runAdoption(ctx context.Context) {
	if !cache.WaitForCacheSync(ctx.Done(), t.inventories.Synced) {
		return
	}
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[ruleVersion](t.options.RetryInitial, t.options.RetryMax))
	var worker sync.WaitGroup
	defer worker.Wait()
	defer queue.ShutDown()
	worker.Go(func() {
		for t.adoptNext(ctx, queue) {
		}
	})
	var seen sets.Set[ruleVersion]
	for {
		loaded := sets.New[ruleVersion]()
		for _, program := range t.deps.Policies.Snapshot().All().Programs() {
			for _, rule := range program.Rules {
				if len(rule.Generates) > 0 || rule.Type == engine.Generate && program.Key.CEL() {
					loaded.Insert(ruleVersion{program.Key, program.UID, program.Generation, rule.Name})
				}
			}
		}
		for version := range loaded.Difference(seen) {
			queue.Add(version)
		}
		seen = loaded
		select {
		case <-ctx.Done():
			return
		case <-t.toAdopt:
		}
	}
}

func (t *term) adoptNext(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ruleVersion]) bool {
	version, shutdown := queue.Get()
	if shutdown || ctx.Err() != nil {
		return false
	}
	defer queue.Done(version)
	log := logr.FromContextOrDiscard(ctx).WithValues("policy", version.policy.String(), "rule", version.rule)
	set := t.deps.Policies.Snapshot().All()
	if program := set.Program(version.policy); program != nil && program.UID == version.uid && program.Generation == version.generation {
		a := &adoption{term: t, set: set, rule: program.Rule(version.rule), settled: sets.New[types.UID]()}
		attempt, cancel := context.WithTimeout(logr.NewContext(ctx, log), t.options.PassTimeout)
		defer cancel()
		if err := a.run(attempt); err != nil {
			if queue.NumRequeues(version) == 0 && ctx.Err() == nil {
				log.Error(err, "Cannot adopt all existing objects yet")
			}
			queue.AddRateLimited(version)
			return true
		}
	}
	queue.Forget(version)
	return true
}

// adoption finds the triggers of the objects that carry a rule's labels and are
// in no inventory, and asks for a pass over each. It deletes nothing.
type adoption struct {
	*term
	set  *engine.Set
	rule *engine.Rule
	// settled holds the triggers that have an object in an inventory.
	settled sets.Set[types.UID]
}

// stray is an object that is in no inventory.
type stray struct {
	entry           inventory.Entry
	resourceVersion string
	// trigger is what its labels say.
	trigger engine.Ref
	claimed bool
}

func (s *stray) object() engine.Ref { return engine.Ref(s.entry.ObjectReference) }

func (a *adoption) run(ctx context.Context) error {
	byKind, err := a.strays(ctx)
	var left []*stray
	for kind, strays := range byKind {
		if failure := a.claim(ctx, kind, strays); failure != nil {
			err = errors.Join(err, fmt.Errorf("finding the triggers of kind %s: %w", kind.Kind, failure))
			continue
		}
		left = append(left, slices.DeleteFunc(strays, func(s *stray) bool { return s.claimed })...)
	}
	if err == nil {
		a.report(ctx, left)
	}
	return err
}

// strays returns the rule's by the kind of their trigger, also if some kinds cannot be listed.
func (a *adoption) strays(ctx context.Context) (map[engine.Ref][]*stray, error) {
	byKind := map[engine.Ref][]*stray{}
	recorded := sets.New[types.UID]()
	for _, stored := range a.inventories.OfPolicy(a.rule.Program.Key) {
		for _, entry := range stored.Spec.Objects {
			recorded.Insert(entry.UID)
		}
	}
	owner := a.owner(engine.Ref{})
	resources, errs := a.outputs(ctx)
	for resource, certain := range resources {
		err := a.eachMetadata(ctx, resource, a.rule.Program.Key.Namespace, owner.Selector().String(), func(object metav1.Object) {
			switch trigger := apply.TriggerOf(object); {
			case !owner.Made(object):
			case recorded.Has(object.GetUID()):
				a.settled.Insert(trigger.UID)
			case object.GetDeletionTimestamp() == nil && !apply.Inherits(object) && trigger.Kind != "" && (trigger.UID != "" || trigger.Name != ""):
				of := engine.Ref{APIVersion: trigger.APIVersion, Kind: trigger.Kind}
				byKind[of] = append(byKind[of], &stray{
					entry:           apply.EntryOf(sluicev1.ObjectReference(refTo(resource, object)), a.rule.Name, object),
					resourceVersion: object.GetResourceVersion(), trigger: trigger,
				})
			}
		})
		if err != nil && (certain || !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) && !apierrors.IsNotFound(err)) {
			errs = append(errs, fmt.Errorf("listing the objects of kind %s: %w", resource.Kind.Kind, err))
		}
	}
	return byKind, errors.Join(errs...)
}

func (a *adoption) owner(trigger engine.Ref) apply.Owner {
	return apply.Owner{Policy: a.rule.Program.Key, Rule: a.rule.Name, Trigger: trigger}
}

// outputs returns the resources to search, and for each whether the rule is
// known to generate it. A GeneratingPolicy may copy whatever it reads.
func (a *adoption) outputs(ctx context.Context) (certain map[engine.APIResource]bool, errs []error) {
	certain = map[engine.APIResource]bool{}
	key, seen := a.rule.Program.Key, sets.New[schema.GroupKind]()
	add := func(resource engine.APIResource, known bool) {
		if kind := resource.Kind.GroupKind(); !seen.Has(kind) && (resource.Namespaced || key.Namespace == "") {
			certain[resource] = known
			seen.Insert(kind)
		}
	}
	for _, kind := range a.rule.Generates {
		if resource, err := a.deps.Cluster.ResourceFor(ctx, kind.APIVersion, kind.Kind); err == nil {
			add(resource, true)
		} else if !meta.IsNoMatchError(err) { // a kind that is not served has no objects
			errs = append(errs, fmt.Errorf("finding the kind %s: %w", kind.Kind, err))
		}
	}
	read := slices.Clone(a.rule.Copies)
	for _, s := range a.rule.Subscriptions {
		if key.CEL() && s.Resource != "*" && s.Subresource == "" {
			read = append(read, s.KindSelector)
		}
	}
	for _, selector := range read {
		found, err := a.deps.Cluster.Resolve(ctx, selector)
		if err != nil {
			errs = append(errs, fmt.Errorf("finding %s: %w", cmp.Or(selector.Resource, selector.Kind), err))
		}
		for _, resource := range found {
			add(resource.APIResource, false)
		}
	}
	return certain, errs
}

// claim pages through the triggers of one kind, and hands each its strays.
func (a *adoption) claim(ctx context.Context, kind engine.Ref, strays []*stray) error {
	resource, err := a.deps.Cluster.ResourceFor(ctx, kind.APIVersion, kind.Kind)
	if meta.IsNoMatchError(err) { // the labels may be older than the cluster's API versions
		resource, err = a.deps.Cluster.ResourceFor(ctx, "", kind.Kind)
	}
	namespace := a.rule.Program.Key.Namespace
	if meta.IsNoMatchError(err) || err == nil && (!a.watches(resource) || namespace != "" && !resource.Namespaced) {
		return nil
	} else if err != nil {
		return err
	}
	byUID, byName := map[types.UID][]*stray{}, map[types.NamespacedName][]*stray{}
	for _, s := range strays {
		name := types.NamespacedName{Namespace: s.trigger.Namespace, Name: s.trigger.Name}
		byUID[s.trigger.UID], byName[name] = append(byUID[s.trigger.UID], s), append(byName[name], s)
	}
	var failed error
	hand := func(trigger engine.Ref, strays []*stray) {
		if err := a.hand(ctx, trigger, strays); failed == nil {
			failed = err // one that is refused holds up no other
		}
	}
	err = a.eachMetadata(ctx, resource, namespace, "", func(object metav1.Object) {
		name := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		hand(refTo(resource, object), slices.Concat(byUID[object.GetUID()], byName[name]))
	})
	if err == nil {
		err = a.claimRestored(ctx, resource, strays, hand)
	}
	return cmp.Or(err, failed)
}

// watches reports whether the rule can have triggers of a kind. Anyone may write labels.
func (a *adoption) watches(resource engine.APIResource) bool {
	return slices.ContainsFunc(a.rule.Subscriptions, func(s engine.Subscription) bool {
		s.Version, s.Subresource = "*", "" // the labels may be older than the rule
		return s.Selects(resource, "")
	})
}

// claimRestored finds the triggers of strays whose labels hold a UID from before
// a restore. Only what the rule renders for a trigger can tie the two together.
func (a *adoption) claimRestored(ctx context.Context, resource engine.APIResource, strays []*stray, hand func(engine.Ref, []*stray)) error {
	byID, namespaces := map[inventory.ID]*stray{}, sets.New[string]()
	for _, s := range strays {
		if !s.claimed {
			byID[inventory.IDOf(s.entry)] = s
			namespaces.Insert(s.trigger.Namespace)
		}
	}
	if len(byID) == 0 {
		return nil
	}
	triggers := a.deps.Cluster.Dynamic().Resource(resource.Resource).Namespace(a.rule.Program.Key.Namespace)
	return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return triggers.List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		trigger := item.(*unstructured.Unstructured)
		if a.settled.Has(trigger.GetUID()) || !namespaces.Has(trigger.GetNamespace()) {
			return nil
		}
		var own []*stray
		for _, object := range a.render(ctx, trigger) {
			s := byID[inventory.IDOf(inventory.Entry{ObjectReference: apply.ReferenceTo(object.Object), Rule: a.rule.Name})]
			if s != nil && s.trigger.Namespace == trigger.GetNamespace() {
				own = append(own, s)
			}
		}
		hand(refTo(resource, trigger), own)
		return nil
	})
}

// render returns what the rule would generate if the trigger were written now.
func (a *adoption) render(ctx context.Context, trigger *unstructured.Unstructured) []engine.Generated {
	for _, in := range []engine.Input{
		{Operation: admissionv1.Create, Object: trigger},
		{Operation: admissionv1.Update, Object: trigger, OldObject: trigger},
	} {
		request, err := engine.NewRequest(in)
		if err != nil {
			return nil
		}
		task := a.deps.Engine.NewTask(ctx, a.set, a.rule, request)
		if applies, err := task.Applies(); err == nil && applies != engine.Unmatched {
			return task.Generate().Objects
		}
	}
	return nil
}

// hand gives strays the UID of their trigger, and asks for its pass to take them in.
func (a *adoption) hand(ctx context.Context, trigger engine.Ref, strays []*stray) (err error) {
	applier := apply.Applier{Cluster: a.deps.Cluster, Namespace: a.rule.Program.Key.Namespace}
	var found []inventory.Entry
	for _, s := range strays {
		if s.claimed {
			continue
		}
		s.claimed, s.entry.TriggerUID = true, trigger.UID
		found = append(found, s.entry)
		if s.trigger.UID != trigger.UID {
			if failure := applier.Relabel(ctx, a.owner(trigger), s.object(), s.resourceVersion); failure != nil && err == nil {
				err = fmt.Errorf("%s: %w", s.object(), failure)
			}
		}
	}
	if len(found) > 0 && err == nil {
		key := inventory.KeyOf(records.Policy(a.rule.Program), sluicev1.ObjectReference(trigger))
		a.asks.add(key, asked{trigger: trigger, why: adopt, found: found})
	}
	return err
}

// report names the objects that have no trigger. Only a synchronizing rule
// would have removed them, so only then are they worth an Event.
func (a *adoption) report(ctx context.Context, left []*stray) {
	if len(left) == 0 {
		return
	}
	const named = 5
	slices.SortFunc(left, func(a, b *stray) int { return cmp.Compare(a.object().String(), b.object().String()) })
	var examples []string
	for _, s := range left[:min(len(left), named)] {
		examples = append(examples, s.object().String())
	}
	logr.FromContextOrDiscard(ctx).Info("Generated objects have no trigger, and are left alone", "count", len(left), "examples", examples)
	if a.rule.Synchronize {
		a.deps.Events.PolicyError(a.rule.Program, left[0].object(), fmt.Sprintf(
			"rule %s: objects whose trigger is gone were neither adopted nor deleted (%d in all): %s",
			a.rule.Name, len(left), strings.Join(examples, ", ")))
	}
}

// eachMetadata pages through the metadata of a kind's objects.
func (a *adoption) eachMetadata(ctx context.Context, resource engine.APIResource, namespace, selector string, visit func(metav1.Object)) error {
	return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return a.deps.Cluster.Metadata().Resource(resource.Resource).Namespace(namespace).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		visit(item.(*metav1.PartialObjectMetadata))
		return nil
	})
}

func refTo(resource engine.APIResource, object metav1.Object) engine.Ref {
	return engine.Ref{
		APIVersion: resource.Kind.GroupVersion().String(), Kind: resource.Kind.Kind,
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
}
