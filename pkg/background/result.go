package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/confirm"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// outcome is what a turn has made of an item.
type outcome uint8

const (
	// notDue items are left alone until their backoff is over.
	notDue outcome = iota
	// waiting items need something that is on its way, such as the admitted write.
	waiting
	// stopped items are part of a loop.
	stopped
	// attempted items have run, failed, or turned out to have nothing to do.
	attempted
)

// itemResult is what a turn finds out about one item.
type itemResult struct {
	item    *requests.Item
	outcome outcome

	// These are set while an admitted request is prepared.
	stored   *unstructured.Unstructured
	verdict  confirm.Verdict
	request  *engine.Request
	retained engine.Retained

	// ran says that some step had something to do. Otherwise message says why none
	// had, or why the item was stopped.
	ran     bool
	message string
	errs    []ruleError
	// inventoryErr says that the pass could not write its inventory.
	inventoryErr error
	generated    []sluicev1.ObjectReference
	// finished holds the progress of each rule, should the item be tried again.
	finished []ruleProgress
}

// ruleError is a failure of an item. Rule is nil unless it was one rule's.
type ruleError struct {
	rule *engine.Rule
	err  error
}

// Error names the rule, if the policy's author gave it its name.
func (e ruleError) Error() string {
	if e.named() {
		return fmt.Sprintf("rule %s: %v", e.rule.Name, e.err)
	}
	return e.err.Error()
}

func (e ruleError) Unwrap() error { return e.err }

func (e ruleError) named() bool {
	return e.rule != nil && (e.rule.Program == nil || e.rule.Traits.Named)
}

type ruleProgress struct {
	sluicev1.RuleProgress
	// needsInventory says that the progress counts only if the inventory was written.
	needsInventory bool
}

func newItemResult(item *requests.Item) *itemResult {
	result := &itemResult{item: item}
	for _, progress := range item.Status.Progress {
		result.finished = append(result.finished, ruleProgress{RuleProgress: progress})
	}
	return result
}

// skip ends an item without running it.
func (r *itemResult) skip(why string) { r.outcome, r.message = attempted, why }

// skipRule ends an item's work for one rule.
func (r *itemResult) skipRule(rule, why string) {
	r.message = cmp.Or(r.message, why)
	r.setProgress(ruleProgress{RuleProgress: sluicev1.RuleProgress{Rule: rule, Done: true}})
}

func (r *itemResult) addError(rule *engine.Rule, err error) {
	if err != nil {
		r.errs = append(r.errs, ruleError{rule: rule, err: err})
	}
}

func (r *itemResult) addStep(step pass.Step, done pass.Result) {
	if done.Skipped != "" && done.Err == nil {
		r.skipRule(step.Rule.Name, done.Skipped)
		return
	}
	r.ran = true
	r.addError(step.Rule, done.Err)
	for _, change := range done.Changes {
		if change.Outcome.Applied() {
			r.generated = append(r.generated, change.ObjectReference)
		}
	}
	progress := sluicev1.RuleProgress{Rule: step.Rule.Name, Done: done.Err == nil}
	if done.Err != nil {
		progress.Patched = done.Patched
	}
	r.setProgress(ruleProgress{RuleProgress: progress, needsInventory: step.Rule.Type == engine.Generate})
}

func (r *itemResult) setProgress(progress ruleProgress) {
	r.finished = slices.DeleteFunc(r.finished, func(p ruleProgress) bool { return p.Rule == progress.Rule })
	r.finished = append(r.finished, progress)
}

// progress returns what a retry must not repeat.
func (r *itemResult) progress() []sluicev1.RuleProgress {
	var all []sluicev1.RuleProgress
	for _, p := range r.finished {
		if (p.Done || len(p.Patched) > 0) && (!p.needsInventory || r.inventoryErr == nil) {
			all = append(all, p.RuleProgress)
		}
	}
	return all
}

// failures returns why an item must be tried again. An inventory that was not written comes first.
func (r *itemResult) failures() []ruleError {
	if r.inventoryErr != nil {
		return slices.Concat([]ruleError{{err: r.inventoryErr}}, r.errs)
	}
	return r.errs
}

func join(failures []ruleError) error {
	var errs []error
	for _, failure := range failures {
		errs = append(errs, failure)
	}
	return errors.Join(errs...)
}

// record is the one place where a result changes an item's state, and has its key queued again.
func (r *reconciler) record(ctx context.Context, result *itemResult) {
	item := result.item
	switch result.outcome {
	case notDue:
		r.tracker.Postpone(item, time.Until(item.NotBefore))
		return
	case waiting:
		// Half of the item's age is brief at first, and ever longer.
		r.tracker.Postpone(item, min(max(r.age(item)/2, r.options.ConfirmInitial), r.options.ConfirmMax))
		return
	case stopped:
		r.markStopped(ctx, result)
	case attempted:
		r.markAttempted(ctx, result)
	}
	r.tracker.Record(item)
}

func (r *reconciler) markAttempted(ctx context.Context, result *itemResult) {
	item, status := result.item, &result.item.Status
	fresh := sets.New(result.generated...)
	earlier := slices.DeleteFunc(slices.Clone(status.GeneratedResources), fresh.Has)
	status.GeneratedResources = slices.Concat(earlier, result.generated)
	status.Progress = result.progress()
	failures := result.failures()
	item.Unrecorded = result.inventoryErr != nil || item.Unrecorded && len(failures) > 0

	switch {
	case len(failures) == 0 && result.ran:
		status.Attempts++
		finish(item, sluicev1.Completed, "")
	case len(failures) == 0:
		finish(item, sluicev1.Skipped, cmp.Or(result.message, "there is nothing left to do"))
	case stopping(ctx): // an interruption is no failure, but its progress counts
	case result.inventoryErr == nil && r.hopeless(item):
		finish(item, sluicev1.Skipped, "given up: "+oneLine(join(failures)))
		r.reporter.failure(ctx, r.policy.Program, item, nil, status.Message)
	default:
		r.markFailed(ctx, result, failures)
	}
}

// hopeless reports whether failed work has no trigger, and has had its time.
// Removing a trigger's objects is never given up.
func (r *reconciler) hopeless(item *requests.Item) bool {
	return detached(item.Trigger) && len(item.Trigger.Retract) == 0 && item.Status.Attempts > 0 && r.age(item) > r.options.GiveUpAfter
}

func finish(item *requests.Item, state sluicev1.State, message string) {
	item.Status.State, item.Status.Message, item.Status.Progress = state, message, nil
}

// markFailed has an item tried again, after the one backoff that all work shares.
func (r *reconciler) markFailed(ctx context.Context, result *itemResult, failures []ruleError) {
	item, status := result.item, &result.item.Status
	err := join(failures)
	if message := explain(err); message != status.Message {
		status.Message = message
		r.reporter.failures(ctx, r.policy.Program, item, failures)
	}
	status.State = sluicev1.Failed
	if result.inventoryErr != nil {
		status.State = sluicev1.Pending
	}
	if rule := failures[0].rule; rule != nil {
		item.FailedType = requestType(rule)
	}
	item.Missing = cluster.MissingFrom(err)
	item.NotBefore = time.Now().Add(r.options.backoff().Jittered(int(status.Attempts)))
	status.Attempts++
}

// stopping tells the end of the controller from the time-out of a pass.
func stopping(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }
