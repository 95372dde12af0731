package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// A pass that has no request stores nothing of itself while it succeeds: the next
// term finds again what there is to do. One that fails leaves an UpdateRequest
// with its cause, the key's standing record, and is retried from that.

func standing(item *requests.Item) bool { return item.Trigger.Cause != "" }

// errBehind says that the policy has changed since the snapshot.
var errBehind = errors.New("the policy has changed")

// unrequested runs what was asked for the key, with the causes of its standing record.
func (r *round) unrequested(ctx context.Context, a asked, record *requests.Item) {
	var recorded cause
	if record != nil {
		if a.why == 0 && !r.due(record) {
			return
		}
		recorded = pass.ParseCause(record.Trigger.Cause)
		a.merge(asked{
			trigger: engine.Ref(record.Trigger.ObjectReference), why: recorded, unrecorded: record.Unrecorded,
			attempts: max(int(record.Status.Attempts), a.attempts+1), progress: record.Status.Progress,
		})
		a.trigger = cmp.Or(a.trigger, engine.Ref(record.Trigger.ObjectReference))
		if r.policy.Program != nil && r.policy.UID != record.Spec.Policy.UID {
			r.skip(record, "the policy was replaced")
			record, recorded, a.progress = nil, 0, nil
		}
	}
	if a.why == 0 {
		return
	}
	outcome := &attempt{progress: slices.Clone(a.progress), skipped: "there is nothing left to do"}
	failure := sluicev1.UpdateRequestSpec{Type: sluicev1.Generate}
	unrecorded := r.runAsked(ctx, &a, outcome, &failure)
	if errors.Is(unrecorded, errBehind) {
		a.due = time.Now().Add(r.options.RetryInitial)
		r.asks.add(r.key, a)
		return
	}
	err := errors.Join(append(outcome.errs, unrecorded)...)
	if record != nil {
		r.attempts[record] = outcome
		r.conclude(ctx, record, unrecorded)
	}
	if err == nil || record != nil {
		r.noteOutcome(ctx, r.key, nil, nil)
	}
	if err == nil || stopping(ctx) || recorded.Has(a.why) {
		return
	}
	a.attempts, a.progress, a.unrecorded = a.attempts+1, outcome.progress, a.unrecorded || unrecorded != nil
	if record == nil {
		t, key := r.term, r.key
		r.noteOutcome(ctx, key, err, func() { t.asks.hurry(key) })
		if r.recordFailure(ctx, a, failure, err) && !a.unrecorded {
			r.noteOutcome(ctx, key, nil, nil) // the record speaks for it now
			return
		}
	}
	a.due = time.Now().Add(wait.Jitter(min(r.options.RetryInitial<<min(a.attempts-1, 20), r.options.RetryMax), retryJitter))
	r.asks.add(r.key, a)
}

// runAsked returns an error if the pass could not start, or was not recorded. It
// fills in what a record of the failure needs.
func (r *round) runAsked(ctx context.Context, a *asked, outcome *attempt, failure *sluicev1.UpdateRequestSpec) error {
	if err := r.runner.Inventories.DropStrays(ctx, r.key); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Stray parts of an inventory stay until the next periodic pass")
	}
	program := r.policy.Program
	if program != nil {
		failure.Policy = records.Policy(program)
	} else if !r.policies.Deleted(r.key.Policy) {
		return nil // it did not compile, or went with its CRD
	}
	inv, err := r.runner.Inventories.Load(ctx, r.key)
	if err != nil {
		return err
	}
	failure.Policy = cmp.Or(failure.Policy, inv.Spec.Policy)
	definition := r.policies.Definition(r.key.Policy.Kind)
	s := pass.Situation{Cause: a.why, Program: program, Retired: r.history.retired(r.key.Policy, r.policy), Inventory: inv, Progress: a.progress, Found: a.found}
	switch {
	case program != nil:
		a.trigger = cmp.Or(engine.Ref(inv.Spec.Trigger), a.trigger)
		if s.Stored, s.Gone, err = r.readTrigger(ctx, a.trigger); err != nil {
			return fmt.Errorf("reading the trigger: %w", err)
		}
	case inv.Spec.DefinitionUID != definition:
		return nil // it went with an earlier CRD
	}
	steps, err := pass.Steps(s)
	if err == nil && slices.ContainsFunc(steps, func(step pass.Step) bool { return step.Edited }) {
		err = r.confirmPolicy(ctx, failure.Policy)
	}
	if err != nil {
		return err
	}
	if a.why != repair { // a repair that undoes another rule's patch may be half of a loop
		ctx = loops.WithCause(ctx, nil)
	}
	results, err := r.runner.Run(ctx, pass.Pass{
		Key: r.key, Set: r.policies.All(), Definition: definition, Steps: steps, Inventory: inv, Adopt: a.unrecorded, Filter: r.deps.Filter,
	})
	for i, result := range results {
		outcome.add(steps[i], result, err == nil)
		r.file(ctx, steps[i], result, false)
		r.countAsked(ctx, steps[i], result, a.attempts == 0)
		if result.Err != nil && steps[i].Rule.Type == engine.MutateExisting {
			failure.Type = sluicev1.Mutate
		}
	}
	return err
}

// readTrigger reads a trigger live. One whose kind is no longer served is neither stored nor gone.
func (r *round) readTrigger(ctx context.Context, ref engine.Ref) (stored *unstructured.Unstructured, gone bool, err error) {
	if ref.Name == "" {
		return nil, false, nil
	}
	stored, err = r.getTrigger(ctx, ref)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, pass.Absent(err, ref), nil
	}
	return stored, false, err
}

// getTrigger gets a trigger's object, in another version if its own is no longer served.
func (r *round) getTrigger(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	ref.Subresource = ""
	stored, err := r.deps.Cluster.Get(ctx, ref)
	if !meta.IsNoMatchError(err) {
		return stored, err
	}
	served, resolveErr := r.deps.Cluster.Resolve(ctx, engine.KindSelector{Group: r.key.Group, Version: "*", Kind: ref.Kind})
	if resolveErr != nil || len(served) == 0 {
		return nil, cmp.Or(resolveErr, err)
	}
	ref.APIVersion = served[0].Kind.GroupVersion().String()
	return r.deps.Cluster.Get(ctx, ref)
}

// confirmPolicy reads the policy live, so that nothing is removed on the word of a
// cache: an earlier leader may have worked from a newer policy than it holds.
func (r *round) confirmPolicy(ctx context.Context, policy sluicev1.PolicyReference) error {
	ref := engine.Ref{APIVersion: policy.APIVersion, Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
	live, err := r.deps.Cluster.Get(ctx, ref)
	switch {
	case r.policy.Program == nil && pass.Absent(err, ref):
		return nil
	case err != nil && !pass.Absent(err, ref):
		return fmt.Errorf("reading the policy: %w", err)
	case err != nil || live.GetUID() != r.policy.UID || live.GetGeneration() != r.policy.Generation:
		return errBehind
	}
	return nil
}

// countAsked counts only what changed something or newly failed, so that a pass
// that finds nothing to do causes no write of status.
func (r *round) countAsked(ctx context.Context, step pass.Step, result pass.StepResult, first bool) {
	changed := result.Made > 0 || len(result.Patched) > len(step.Patched) ||
		slices.ContainsFunc(result.Changes, func(c apply.Change) bool { return c.Outcome == inventory.Updated })
	if step.Rule.Program == nil || !changed && (result.Err == nil || !first) {
		return
	}
	item := &requests.Item{}
	if !first {
		item.Status.Attempts = 1
	}
	r.count(ctx, job{item: item}, step, result)
}

// recordFailure stores the key's standing record, and reports whether it did. A
// key whose requests have failed too is visible already.
func (r *round) recordFailure(ctx context.Context, a asked, spec sluicev1.UpdateRequestSpec, failure error) bool {
	message := explain(failure)
	trigger := sluicev1.Trigger{ObjectReference: sluicev1.ObjectReference(a.trigger), AdmittedAt: metav1.NowMicro(), Cause: a.why.String()}
	if spec.Policy.Name == "" || slices.ContainsFunc(r.ledger.Open(r.key), func(item *requests.Item) bool { return item.Status.State == sluicev1.Failed }) {
		return false
	}
	spec.Triggers = []sluicev1.Trigger{trigger}
	request := &sluicev1.UpdateRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "ur-" + r.key.ObjectName(), Labels: records.Labels(spec.Policy, &trigger.ObjectReference)},
		Spec:       spec,
		Status: sluicev1.UpdateRequestStatus{State: sluicev1.Failed, Message: message, Done: "0/1", Triggers: []sluicev1.TriggerStatus{
			{State: sluicev1.Failed, Message: message, Attempts: int32(a.attempts), Progress: a.progress},
		}},
	}
	request.Labels[sluicev1.LabelRequestType] = string(spec.Type)
	_, err := r.client.Requests.Create(ctx, request, metav1.CreateOptions{})
	if err == nil {
		return true
	}
	if apierrors.IsAlreadyExists(err) { // if it is that of an earlier failure, it makes way for the next attempt
		err = r.client.Requests.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{
			FieldSelector: "metadata.name=" + request.Name, LabelSelector: sluicev1.LabelFinishedAt,
		})
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot store the record of a failed pass")
	}
	return false
}
