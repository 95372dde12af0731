package background

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/pkg/background/internal/drift"
	"sluice.dev/sluice/pkg/background/internal/history"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/background/internal/resync"
	"sluice.dev/sluice/pkg/engine"
)

// clockSkew is more than the clocks of a replica and the API server differ by.
const clockSkew = 5 * time.Second

// reconciler is one turn of a key.
type reconciler struct {
	options  *Options
	cluster  Cluster
	filter   Filter
	runner   pass.Runner
	tracker  *requests.Tracker
	history  *history.History
	finder   *resync.Finder
	drift    *drift.Watcher
	chains   *loops.Tracker
	reporter reporter

	key      inventory.Key
	policies *policycache.Snapshot
	// policy is zero if it does not exist.
	policy policycache.Entry
	// now is from before anything was read, so that work never expires on an old read.
	now time.Time
	// triggerReads holds the trigger as it has been read in this turn, by API version.
	triggerReads map[string]triggerRead
}

type triggerRead struct {
	pass.StoredTrigger
	err error
}

func (l *leadership) newReconciler(key inventory.Key) *reconciler {
	policies := l.deps.Policies.Snapshot()
	policy, _ := policies.Entry(key.Policy)
	return &reconciler{
		options:      &l.options,
		cluster:      l.deps.Cluster,
		filter:       l.deps.Filter,
		runner:       l.runner,
		tracker:      l.tracker,
		history:      l.history,
		finder:       l.finder,
		drift:        l.drift,
		chains:       l.chains,
		reporter:     reporter{events: l.deps.Events, sink: l.deps.Results, reports: l.deps.Reports},
		key:          key,
		policies:     policies,
		policy:       policy,
		now:          time.Now(),
		triggerReads: map[string]triggerRead{},
	}
}

// reconcile gives each item a result. It changes no item's state, and queues nothing.
func (r *reconciler) reconcile(ctx context.Context, items []*requests.Item) []*itemResult {
	results := make([]*itemResult, len(items))
	for i, item := range items {
		results[i] = newItemResult(item)
	}
	if !slices.ContainsFunc(results, r.due) {
		return results
	}
	if r.key.WholePolicy() {
		r.find(ctx, results[0])
		return results
	}

	ctx, cancel := context.WithTimeout(ctx, r.options.PassTimeout)
	defer cancel()
	r.drift.Begin(r.key)
	var ready []*itemResult
	for i, result := range results {
		if result.item.IsResync() || r.prepare(ctx, result, items[i+1:]) {
			ready = append(ready, result)
		}
	}
	// Failed work joins in with newer work, but a look for an admitted write does not bring it forward.
	if slices.ContainsFunc(ready, r.due) {
		r.runPass(ctx, ready, adoptionFor(items))
	}
	return results
}

// due reports whether an item's backoff is over.
func (r *reconciler) due(result *itemResult) bool { return !result.item.NotBefore.After(r.now) }

// find goes through a whole policy.
func (r *reconciler) find(ctx context.Context, result *itemResult) {
	unfinished, err := r.finder.Find(ctx, r.key.Policy, result.item.Cause)
	result.outcome, result.ran, result.item.Cause = attempted, true, unfinished
	result.addError(nil, err)
}

// adoptionFor returns a search for the objects that earlier attempts at some items
// may have made without recording them, or nil if there can be none.
func adoptionFor(items []*requests.Item) *pass.Adoption {
	if !slices.ContainsFunc(items, func(item *requests.Item) bool { return item.Unrecorded }) {
		return nil
	}
	return &pass.Adoption{Since: items[0].Trigger.AdmittedAt.Add(-clockSkew)}
}

// runPass runs the steps of all ready items, and writes the inventory once.
func (r *reconciler) runPass(ctx context.Context, ready []*itemResult, adoption *pass.Adoption) {
	var admitted, resyncs []*itemResult
	for _, result := range ready {
		result.outcome = attempted
		if result.item.IsResync() {
			resyncs = append(resyncs, result)
		} else {
			admitted = append(admitted, result)
		}
	}

	p := r.runner.Begin(pass.Options{
		Key:         r.key,
		Set:         r.policies.All(),
		Definition:  r.policies.Definition(r.key.Policy.Kind),
		Backfilling: r.history.Backfilling(r.policy.Program),
		Filter:      r.filter,
		Observer:    r.observer(ready),
	})
	// Requests come first: only they know how the trigger has changed.
	for _, j := range coalesce(admitted) {
		if step, needed := r.requestStep(j); needed {
			step.Adoption = adoption
			r.runStep(ctx, p, j.result, step)
		}
	}
	for _, result := range resyncs {
		for _, step := range r.resyncSteps(ctx, p, result, adoption) {
			r.runStep(ctx, p, result, step)
		}
	}
	err := p.Finish(ctx)
	for _, result := range ready {
		result.inventoryErr = err
	}
}

func (r *reconciler) runStep(ctx context.Context, p *pass.Pass, result *itemResult, step pass.Step) {
	done := p.Run(ctx, step)
	result.addStep(step, done)
	r.reporter.step(ctx, r.key, result.item, step, done)
}

// readTrigger reads the trigger live, once in a turn.
func (r *reconciler) readTrigger(ctx context.Context, ref engine.Ref) (pass.StoredTrigger, error) {
	read, known := r.triggerReads[ref.APIVersion]
	if !known {
		read.StoredTrigger, read.err = pass.ReadTrigger(ctx, r.cluster, ref)
		r.triggerReads[ref.APIVersion] = read
	}
	return read.StoredTrigger, read.err
}

// writeObserver tells the detectors of loops and of drift about the writes of a pass.
type writeObserver struct {
	chains *loops.Tracker
	drift  *drift.Watcher
	// link is what led to the pass.
	link *loops.Link
	// repair says that the writes continue the chains of their objects instead. A
	// repair that undoes another rule's patch may be half of a loop.
	repair bool
}

func (r *reconciler) observer(ready []*itemResult) writeObserver {
	notRepair := func(result *itemResult) bool { return result.item.Cause != pass.Repair }
	return writeObserver{chains: r.chains, drift: r.drift, link: linkOf(ready), repair: !slices.ContainsFunc(ready, notRepair)}
}

func (o writeObserver) Writing(resource schema.GroupResource, namespace, name string) {
	if !o.repair {
		o.chains.Writing(o.link, resource, namespace, name)
	}
}

func (o writeObserver) Wrote(stored *unstructured.Unstructured) { o.drift.Wrote(stored) }
