package pass

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// unrequested runs a step that has no request.
func (w *run) unrequested(ctx context.Context, step Step, result *StepResult) {
	u, rule := step.unrequested, step.Rule
	switch {
	case u.action == remove:
		w.remove(ctx, step, result)
		return
	case u.action == depart:
		w.depart(ctx, step, result)
		return
	case step.Request == nil:
		w.hold(ctx, step, result)
		return
	}
	task := w.Engine.NewTask(ctx, w.Set, rule, step.Request)
	if u.adopt {
		if result.Err = w.adopt(ctx, step, task); result.Err != nil {
			return
		}
	}
	known := rule.Type == engine.Generate && (recordOf(&w.inventory.Spec, rule.Name).Name != "" || len(w.entries(rule)) > 0)
	if !known && (!u.backfill || u.action == hold) {
		result.Skipped = "no object carries the rule's labels"
		return
	}
	var applies engine.Applicability
	var err error
	if u.action == render {
		start := time.Now()
		applies, err = w.applies(ctx, step, task, known)
		result.Evaluation = time.Since(start)
	}
	switch {
	case applies == engine.Applicable && rule.Type == engine.Generate:
		w.generate(ctx, step, task, result)
	case applies == engine.Applicable:
		w.mutate(ctx, step, task, result)
	case known && u.heir != nil && u.action == render && applies == engine.Unmatched && err == nil:
		step.Rule = u.heir
		w.remove(ctx, step, result)
	case known && u.rematch && u.action == render && applies == engine.Unmatched && err == nil:
		w.settle(ctx, step, result, func(inventory.Entry) (fate, error) { return pruned, nil })
	case known:
		w.hold(ctx, step, result)
	case err != nil:
	case applies == engine.Excepted:
		result.Skipped = "an exception covers the trigger"
	default:
		result.Skipped = "the stored trigger does not match"
	}
	result.Err = errors.Join(err, result.Err)
}

// applies reuses a recorded match, since what decided it may be lost with its request.
func (w *run) applies(ctx context.Context, step Step, task *engine.Task, known bool) (engine.Applicability, error) {
	matched := step.unrequested.matched
	if matched && len(w.Set.Exceptions()) == 0 {
		return engine.Applicable, nil
	}
	applies, err := task.Applies()
	switch {
	case err != nil:
		return engine.Unmatched, err
	case matched && applies == engine.Unmatched:
		return engine.Applicable, nil
	case applies != engine.Applicable || known:
		return applies, nil
	}
	for _, rival := range step.Rule.Rivals() {
		if fires, err := w.Engine.NewTask(ctx, w.Set, rival, step.Request).Applies(); fires == engine.Applicable || err != nil {
			return engine.Unmatched, err
		}
	}
	return applies, nil
}

// fate is what becomes of an entry whose rule is not rendered.
type fate uint8

const (
	kept fate = iota
	pruned
	// abandoned objects lose their policy labels, and released ones are not touched.
	abandoned
	released
)

// settle gives each of a rule's entries the fate that decide returns, unless it
// already has another coming. The rule's record goes with its last entry.
func (w *run) settle(ctx context.Context, step Step, result *StepResult, decide func(inventory.Entry) (fate, error)) {
	rule := step.Rule
	var failed failures
	for _, entry := range w.entries(rule) {
		var f fate
		var err error
		switch {
		case entry.State == sluicev1.EntryAbandoning, rule.Identity != "" && entry.RuleIdentity != rule.Identity:
			f = abandoned
		case entry.State == sluicev1.EntryDeleting && rule.Synchronize:
			f = pruned
		default:
			f, err = decide(entry)
		}
		switch failed.add(err); f {
		case kept:
		case pruned:
			result.Changes = append(result.Changes, w.applier.Prune(ctx, w.owner(step), entry))
		case abandoned:
			result.Changes = append(result.Changes, w.applier.Abandon(ctx, w.owner(step), entry))
		case released:
			entry.Message = "it stays, with its labels"
			result.Changes = append(result.Changes, apply.Change{Change: inventory.Change{Entry: entry, Outcome: inventory.Abandoned}})
		}
	}
	if recorded := engine.Ref(w.inventory.Spec.Trigger); recorded != (engine.Ref{}) {
		step.Trigger = recorded // only a rendering says which trigger the inventory is about
	}
	w.commit(step, result, &failed)

	// A rule that holds no object may still be waiting for a source.
	waiting := step.unrequested.action <= hold && rule.Program != nil && rule.Synchronize && len(result.Changes) == 0
	if len(w.entries(rule)) == 0 && !waiting {
		w.record(step, nil)
		return
	}
	record := recordOf(&w.inventory.Spec, rule.Name)
	step.Retained = engine.Retained{Fields: []byte(record.Request.Fields), Secret: w.inventory.Secrets[record.Request.SecretKey]}
	record.Name, record.Synchronize, record.Orphan, record.Request = rule.Name, rule.Synchronize, rule.Orphan, sluicev1.RetainedRequest{}
	w.record(step, &record)
}

func (w *run) hold(ctx context.Context, step Step, result *StepResult) {
	w.settle(ctx, step, result, func(inventory.Entry) (fate, error) { return kept, nil })
}

// Outlives reports whether an object stays when its rule is removed. What a
// synchronizing rule made goes, except for orphans and for copies other than cloneList's.
func Outlives(entry inventory.Entry, synchronize, orphan bool) bool {
	return !synchronize || orphan || entry.Source != nil && !entry.Listed
}

func (w *run) remove(ctx context.Context, step Step, result *StepResult) {
	w.settle(ctx, step, result, func(entry inventory.Entry) (fate, error) {
		if Outlives(entry, step.Rule.Synchronize, step.Rule.Orphan) {
			return released, nil
		}
		return pruned, nil
	})
}

// depart does what the request for a trigger's deletion would have. Where that
// depends on the request, the objects stay, and are listed for as long as they exist.
func (w *run) depart(ctx context.Context, step Step, result *StepResult) {
	w.settle(ctx, step, result, func(entry inventory.Entry) (fate, error) {
		switch {
		case !step.Rule.Synchronize:
			return released, nil
		case step.Rule.FollowsTrigger && !step.Detached:
			return pruned, nil
		}
		gone, err := w.gone(ctx, engine.Ref(entry.ObjectReference))
		if gone {
			return released, nil
		}
		return kept, err
	})
}

// gone reads an object live. A kind that is not served proves nothing.
func (w *run) gone(ctx context.Context, ref engine.Ref) (bool, error) {
	_, err := w.Cluster.Get(ctx, ref)
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return false, fmt.Errorf("reading %s: %w", ref, err)
	}
	return Absent(err, ref), nil
}

// Absent reports whether a read's error says that the object does not exist. A
// 404 for a resource that is no longer served in that version does not.
func Absent(err error, ref engine.Ref) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == ref.Name
}
