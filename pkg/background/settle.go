package background

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// messageBytes keeps a full batch of failures to a small status.
	messageBytes = 1024
	// retryJitter spreads out the retries of work that failed together.
	retryJitter = 0.2
)

// attempt is what a round makes of one confirmed item.
type attempt struct {
	request  *engine.Request
	retained engine.Retained
	outlived bool

	ran       bool
	skipped   string
	errs      []error
	generated []sluicev1.ObjectReference
	progress  []sluicev1.RuleProgress
}

func (a *attempt) note(progress sluicev1.RuleProgress) {
	a.progress = slices.DeleteFunc(a.progress, func(p sluicev1.RuleProgress) bool { return p.Rule == progress.Rule })
	if progress.Done || len(progress.Patched) > 0 {
		a.progress = append(a.progress, progress)
	}
}

func (a *attempt) skip(rule, why string) {
	a.skipped = cmp.Or(a.skipped, why)
	a.note(sluicev1.RuleProgress{Rule: rule, Done: true})
}

// add takes in a step's result. Recorded says that the inventory was written.
func (a *attempt) add(step pass.Step, result pass.StepResult, recorded bool) {
	if result.Skipped != "" {
		a.skip(step.Rule.Name, result.Skipped)
		return
	}
	a.ran = true
	for _, change := range result.Changes {
		if change.Outcome.Applied() {
			a.generated = append(a.generated, change.ObjectReference)
		}
	}
	progress := sluicev1.RuleProgress{Rule: step.Rule.Name, Done: recorded || step.Rule.Type != engine.Generate}
	if result.Err != nil {
		a.errs = append(a.errs, result.Err)
		progress.Done, progress.Patched = false, result.Patched
	}
	a.note(progress)
}

// count adds a step to its policy's status and Events. An error that is retried counts once.
func (r *round) count(ctx context.Context, j job, step pass.Step, result pass.StepResult) {
	mutated := 0
	for _, mutation := range result.Mutations {
		if mutation.Changed {
			mutated++
			r.deps.Events.Mutated(step.Rule, mutation.Target)
		}
	}
	for _, change := range result.Changes {
		if change.Outcome == inventory.Created {
			r.deps.Events.Generated(step.Rule, engine.Ref(change.ObjectReference))
		}
	}
	outcome := engine.Result{Rule: step.Rule, Status: engine.Pass, Duration: result.Evaluation}
	switch {
	case result.Err != nil && j.item.Status.Attempts == 0 && !stopping(ctx):
		outcome.Status, outcome.Message = engine.Error, result.Err.Error()
	case result.Err != nil && result.Made+mutated == 0, step.Retract:
		return
	case result.Err != nil, result.Skipped != "", step.Rule.Type == engine.MutateExisting && len(result.Patched) == 0:
		outcome.Status, outcome.Message = engine.Skip, result.Skipped
	}
	r.deps.Meter.Worked(engine.Ref{Kind: r.key.Kind, Namespace: r.key.Namespace, Name: r.key.Name}, outcome)
	r.deps.Recorder.RecordBackground(outcome, result.Made, mutated)
}

// conclude settles an item after its pass. Unrecorded is the pass's error.
func (r *round) conclude(ctx context.Context, item *requests.Item, unrecorded error) {
	a, status := r.attempts[item], &item.Status
	status.Progress = a.progress
	fresh := sets.New(a.generated...)
	status.GeneratedResources = append(slices.DeleteFunc(slices.Clone(status.GeneratedResources), fresh.Has), a.generated...)
	item.Unrecorded = unrecorded != nil || item.Unrecorded && len(a.errs) > 0
	switch err := errors.Join(a.errs...); {
	case unrecorded != nil:
		r.retry(ctx, item, sluicev1.Pending, unrecorded)
	case err != nil:
		r.fail(ctx, item, err)
	case a.ran:
		status.Attempts++
		r.finish(item, sluicev1.Completed, "")
	default:
		r.skip(item, a.skipped)
	}
}

func (r *round) skip(item *requests.Item, why string) { r.finish(item, sluicev1.Skipped, why) }

func (r *round) finish(item *requests.Item, state sluicev1.State, message string) {
	item.Status.State, item.Status.Message, item.Status.Progress = state, message, nil
	r.ledger.Settle(item)
}

// fail has work tried again, unless it has no trigger and has had its time.
func (r *round) fail(ctx context.Context, item *requests.Item, err error) {
	trigger := item.Trigger
	if detached(trigger) && len(trigger.Retract) == 0 && item.Status.Attempts > 0 && r.age(item) > r.options.GiveUpAfter && !stopping(ctx) {
		message := "given up: " + oneLine(err)
		r.report(ctx, item, message)
		r.skip(item, message)
		return
	}
	r.retry(ctx, item, sluicev1.Failed, err)
}

func (r *round) retry(ctx context.Context, item *requests.Item, state sluicev1.State, err error) {
	if status := &item.Status; !stopping(ctx) { // an interruption is no failure, but its progress counts
		if message := explain(err); message != status.Message {
			status.Message = message
			r.report(ctx, item, message)
		}
		delay := r.options.RetryInitial
		for n := status.Attempts; n > 0 && delay < r.options.RetryMax; n-- {
			delay *= 2
		}
		delay = wait.Jitter(min(delay, r.options.RetryMax), retryJitter)
		status.State, status.Attempts, item.NotBefore = state, status.Attempts+1, time.Now().Add(delay)
		r.queue.AddAfter(r.key, delay)
	}
	r.ledger.Settle(item)
}

func (r *round) report(ctx context.Context, item *requests.Item, message string) {
	logr.FromContextOrDiscard(ctx).Info("Background work failed", "detail", message)
	if r.policy.Program != nil {
		r.deps.Events.PolicyError(r.policy.Program, engine.Ref(item.Trigger.ObjectReference), message)
	}
}

// stopping tells the end of the controller from the time-out of a pass.
func stopping(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

func oneLine(err error) string {
	return records.Clip(strings.ReplaceAll(err.Error(), "\n", "; "), messageBytes)
}
