package background

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// round is one look at a key.
type round struct {
	*term
	key      inventory.Key
	policies *policycache.Snapshot
	policy   policycache.Entry
	// now is from before anything was read, so work never expires on an old read.
	now time.Time
	// stored is the object that has the trigger's name, if there is one.
	stored   *unstructured.Unstructured
	attempts map[*requests.Item]*attempt
}

// reconcile does all that is due for a key, and queues it again for the rest.
func (t *term) reconcile(ctx context.Context, key inventory.Key) {
	r := &round{term: t, key: key, policies: t.deps.Policies.Snapshot(), now: time.Now(), attempts: map[*requests.Item]*attempt{}}
	r.policy, _ = r.policies.Entry(key.Policy)
	wanted, done := t.asks.take(key)
	defer done()
	items := t.ledger.Open(key)
	var record *requests.Item
	if at := slices.IndexFunc(items, standing); at >= 0 {
		record = items[at]
	}
	// Requests come first: only they can say that the trigger has left a rule.
	r.requested(ctx, slices.DeleteFunc(items, standing))
	r.unrequested(ctx, wanted, record)
}

// requested carries out the items that are confirmed.
func (r *round) requested(ctx context.Context, items []*requests.Item) {
	unrecorded := slices.ContainsFunc(items, func(item *requests.Item) bool { return item.Unrecorded })

	ready := r.withoutLoops(ctx, r.confirmed(ctx, r.inForce(ctx, items)))
	if len(ready) == 0 {
		return
	}
	p := pass.Pass{Key: r.key, Set: r.policies.All(), Definition: r.policies.Definition(r.key.Policy.Kind), Adopt: unrecorded, Filter: r.deps.Filter}
	var jobs []job
	for _, j := range coalesce(ready) {
		if step, ok := r.stepFor(j); ok {
			jobs, p.Steps = append(jobs, j), append(p.Steps, step)
		}
	}
	results, err := r.runner.Run(loops.WithCause(ctx, causeOf(ready)), p)
	for i, result := range results {
		r.count(ctx, jobs[i], p.Steps[i], result)
		r.file(ctx, p.Steps[i], result, true)
		r.attempts[jobs[i].item].add(p.Steps[i], result, err == nil)
	}
	for _, item := range ready {
		r.conclude(ctx, item, err)
	}
}

// inForce returns the items whose policy is loaded, and deals with the others.
func (r *round) inForce(ctx context.Context, items []*requests.Item) []*requests.Item {
	return slices.DeleteFunc(items, func(item *requests.Item) bool {
		policy := item.Spec.Policy
		if r.policy.UID == policy.UID && r.policy.Generation >= item.Spec.PolicyGeneration && r.policy.Program != nil {
			return false
		}
		if !r.due(item) {
			return true
		}
		// Another replica may have loaded the policy first.
		live, err := r.read(ctx, engine.Ref{APIVersion: policy.APIVersion, Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name})
		switch {
		case err != nil:
			r.fail(ctx, item, fmt.Errorf("reading the policy: %w", err))
		case live == nil || live.GetUID() != policy.UID:
			r.skip(item, "the policy was deleted")
		case r.policy.UID == policy.UID && r.policy.Err != nil:
			r.fail(ctx, item, fmt.Errorf("the policy cannot be run: %w", r.policy.Err))
		default:
			r.lookAgain(item)
		}
		return true
	})
}

// confirmed returns the items to carry out now, and deals with the others.
func (r *round) confirmed(ctx context.Context, items []*requests.Item) []*requests.Item {
	if !r.anyDue(items) {
		return nil
	}
	var unreadable error
	if i := slices.IndexFunc(items, func(item *requests.Item) bool { return !item.Trigger.Unstored }); i >= 0 {
		ref := engine.Ref(items[i].Trigger.ObjectReference)
		r.stored, unreadable = r.getTrigger(ctx, ref)
		if pass.Absent(unreadable, ref) || meta.IsNoMatchError(unreadable) {
			unreadable = nil
		}
	}
	items = slices.DeleteFunc(items, func(item *requests.Item) bool {
		verdict := confirm(item.Trigger, r.stored)
		switch {
		case unreadable != nil && !item.Trigger.Unstored:
			if r.due(item) {
				r.fail(ctx, item, fmt.Errorf("reading the trigger: %w", unreadable))
			}
		case verdict == unconfirmed && r.expired(item):
			r.skip(item, "the write was not stored, or the trigger has been deleted since")
		case verdict == unconfirmed:
			r.lookAgain(item)
		default:
			return !r.prepare(ctx, item, verdict)
		}
		return true
	})
	// Failed work joins in with newer work, but a look for a write does not hurry it.
	if !r.anyDue(items) {
		return nil
	}
	return items
}

// prepare rebuilds an item's request, and reports whether it could.
func (r *round) prepare(ctx context.Context, item *requests.Item, v verdict) bool {
	a := &attempt{outlived: v == outlived, progress: slices.Clone(item.Status.Progress)}
	secret, err := r.ledger.Secret(ctx, item)
	switch {
	case apierrors.IsNotFound(err) && !r.expired(item):
		r.lookAgain(item)
		return false
	case err == nil:
		a.retained = engine.Retained{Fields: []byte(item.Trigger.Request.Fields), Secret: secret}
		switch {
		case detached(item.Trigger):
			a.request, err = engine.Replay(a.retained, nil)
		case a.outlived:
			a.request, err = engine.Replay(a.retained, placeholder(item.Trigger))
		default:
			a.request, err = engine.Replay(a.retained, r.stored)
		}
	}
	if err != nil {
		if r.due(item) {
			r.fail(ctx, item, err)
		}
		return false
	}
	r.attempts[item] = a
	return true
}

// placeholder stands for a trigger that was deleted before its update was worked on.
func placeholder(trigger *sluicev1.Trigger) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(engine.Ref(trigger.ObjectReference).GroupVersionKind())
	object.SetNamespace(trigger.Namespace)
	object.SetName(trigger.Name)
	object.SetUID(trigger.UID)
	return object
}

// stepFor returns a job's step, unless there is nothing left for it to do.
func (r *round) stepFor(j job) (pass.Step, bool) {
	a, trigger := r.attempts[j.item], j.item.Trigger
	rule := r.policy.Program.Rule(j.rule)
	wanted := engine.Generate
	if j.item.Spec.Type == sluicev1.Mutate {
		wanted = engine.MutateExisting
	}
	gone := detached(trigger) || a.outlived
	switch {
	case j.superseded:
		a.skip(j.rule, "newer work for the same trigger took its place")
	case rule == nil || rule.Type != wanted:
		a.skip(j.rule, "the policy no longer has the rule")
	case j.retract && !rule.Synchronize:
		a.skip(j.rule, "the rule no longer synchronizes")
	case !j.retract && a.outlived:
		a.skip(j.rule, "the trigger has been deleted")
	case !j.retract && !gone && wanted == engine.Generate && terminating(r.stored):
		a.skip(j.rule, "the trigger is being deleted") // its objects may have been pruned already
	default:
		step := pass.Step{
			Rule: rule, Trigger: engine.Ref(trigger.ObjectReference), Request: a.request, Retained: a.retained,
			Detached: gone, Prune: !gone, Retract: j.retract, Patched: progressOf(j.item, j.rule).Patched,
		}
		if r.stored != nil && r.stored.GetUID() != trigger.UID {
			step.Successor = r.stored.GetUID()
		}
		return step, true
	}
	return pass.Step{}, false
}

// read returns a live object, or nil if there is none.
func (r *round) read(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	object, err := r.deps.Cluster.Get(ctx, ref)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	}
	return object, err
}

func (r *round) age(item *requests.Item) time.Duration {
	return r.now.Sub(item.Trigger.AdmittedAt.Time)
}

func (r *round) expired(item *requests.Item) bool { return r.age(item) > r.options.ConfirmTimeout }

// lookAgain waits for half of an item's age: briefly at first, and ever longer.
func (r *round) lookAgain(item *requests.Item) {
	r.queue.AddAfter(r.key, min(max(r.age(item)/2, r.options.ConfirmInitial), r.options.ConfirmMax))
}

// due reports whether an item's backoff is over, and otherwise queues the key for then.
func (r *round) due(item *requests.Item) bool {
	if item.NotBefore.After(r.now) {
		r.queue.AddAfter(r.key, time.Until(item.NotBefore))
		return false
	}
	return true
}

func (r *round) anyDue(items []*requests.Item) bool {
	due := false
	for _, item := range items {
		due = r.due(item) || due
	}
	return due
}
