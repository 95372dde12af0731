package background

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/results"
	"sluice.dev/sluice/internal/results/finding"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// reporter tells users what work did: in Events, policy status, metrics and reports.
type reporter struct {
	events  Events
	sink    results.Sink
	reports Reports
}

// failures reports why an attempt failed, under the rule of the first failure if it has one.
func (r reporter) failures(ctx context.Context, policy *engine.Program, item *requests.Item, failures []ruleError) {
	var rule *engine.Rule
	if first := failures[0]; first.named() && first.rule.Program != nil {
		rule = first.rule
		failures = slices.Concat([]ruleError{{err: first.err}}, failures[1:]) // the Event names the rule
	}
	r.failure(ctx, policy, item, rule, explain(join(failures)))
}

// failure logs a message, and raises an Event if the policy is loaded. The rule may be nil.
func (r reporter) failure(ctx context.Context, policy *engine.Program, item *requests.Item, rule *engine.Rule, message string) {
	log, trigger := logr.FromContextOrDiscard(ctx), engine.Ref(item.Trigger.ObjectReference)
	switch {
	case rule != nil:
		log = log.WithValues("rule", rule.Name)
		r.events.RuleError(rule, trigger, message)
	case policy != nil:
		r.events.PolicyError(policy, trigger, message)
	}
	log.Info("Background work failed", "detail", message)
}

// step reports one step of an item.
func (r reporter) step(ctx context.Context, key inventory.Key, item *requests.Item, step pass.Step, result pass.Result) {
	if step.Rule.Program == nil {
		return // the rule is gone
	}
	// An error that is retried counts once, and an interruption not at all.
	interrupted := result.Err != nil && stopping(ctx)
	newlyFailed := result.Err != nil && item.Status.Attempts == 0 && !interrupted
	// A resync that finds nothing to do must cause no write of status.
	if !item.IsResync() || newlyFailed || changedAnything(step, result) {
		r.count(key, step, result, newlyFailed)
	}
	if result.Skipped == "" && !interrupted {
		file(r.reports.Record, step, result, item.IsResync())
	}
}

// restore files a step of a resync that was spared, in case its report has been lost.
func restore(reports Reports, checked pass.Checked) {
	if checked.Result.Skipped == "" {
		file(reports.Restore, checked.Step, checked.Result, true)
	}
}

func changedAnything(step pass.Step, result pass.Result) bool {
	updated := func(change apply.Change) bool { return change.Outcome == inventory.Updated }
	return result.Made > 0 || len(result.Patched) > len(step.Patched) || slices.ContainsFunc(result.Changes, updated)
}

// count adds a step to its policy's status, metrics and Events.
func (r reporter) count(key inventory.Key, step pass.Step, result pass.Result, newlyFailed bool) {
	mutated := 0
	for _, mutation := range result.Mutations {
		if mutation.Changed {
			mutated++
			r.events.Mutated(step.Rule, mutation.Target)
		}
	}
	for _, change := range result.Changes {
		if change.Outcome == inventory.Created {
			r.events.Generated(step.Rule, engine.Ref(change.ObjectReference))
		}
	}
	counted := engine.Result{Rule: step.Rule, Status: engine.Pass, Duration: result.Evaluation}
	switch {
	case newlyFailed:
		counted.Status, counted.Message = engine.Error, ruleError{step.Rule, result.Err}.Error()
	case result.Err != nil && result.Made+mutated == 0, step.Action == pass.Retract:
		return
	case result.Err != nil, result.Skipped != "", step.Rule.Type == engine.MutateExisting && len(result.Patched) == 0:
		counted.Status, counted.Message = engine.Skip, result.Skipped
	}
	r.sink.Worked(key.Trigger(), counted, result.Made, mutated)
}

// recorder enters a result in the report of a subject.
type recorder func(subject engine.Ref, result engine.Result)

// file passes a step on to the reports. A step that is repeated gives the same
// result, so that it causes no write.
func file(record recorder, step pass.Step, result pass.Result, resync bool) {
	if step.Rule.Traits.ReportsOnTargets {
		fileUnderTargets(record, step.Rule, result.Mutations)
		return
	}
	if step.Detached || step.Successor != "" {
		return // the trigger has no report
	}
	filed := engine.Result{Rule: step.Rule}
	switch {
	case step.Action == pass.Retract:
	case result.Err != nil:
		filed.Status, filed.Message = engine.Error, explain(ruleError{step.Rule, result.Err})
		if step.Rule.Traits.ReportsEvaluation {
			filed.Message = evaluationFailure(filed.Message)
		}
	case step.Rule.Type == engine.Generate:
		applied := appliedObjects(result.Changes)
		if len(applied) == 0 && resync {
			return // it may have rendered nothing, and only kept the inventory
		}
		filed.Status, filed.Properties = engine.Pass, naming(finding.GeneratedResources, applied)
		if step.Rule.Traits.ReportsEvaluation {
			filed.Message, filed.Properties = "policy evaluated successfully", labels.Merge(result.Properties, filed.Properties)
		}
	default:
		filed = patchResult(step.Rule, result)
	}
	record(step.Trigger, filed)
}

func appliedObjects(changes []apply.Change) []engine.Ref {
	var applied []engine.Ref
	for _, change := range changes {
		if change.Outcome.Applied() {
			applied = append(applied, engine.Ref(change.ObjectReference))
		}
	}
	return applied
}

// patchResult sums up what a mutate-existing rule did to all its targets.
func patchResult(rule *engine.Rule, result pass.Result) engine.Result {
	filed := engine.Result{Rule: rule, Status: engine.Skip, Message: "no target needed a change"}
	if len(result.Patched) > 0 { // perhaps by an earlier attempt
		filed.Status, filed.Message = engine.Pass, ""
	}
	var patched []engine.Ref
	for _, mutation := range result.Mutations {
		if mutation.Changed {
			filed.Message = mutation.Result.Message
			patched = append(patched, mutation.Target)
		}
	}
	filed.Properties = naming(finding.PatchedTarget, patched)
	return filed
}

// fileUnderTargets is file for a MutatingPolicy, whose results go to the objects that it patches.
func fileUnderTargets(record recorder, rule *engine.Rule, mutations []apply.Mutation) {
	for _, mutation := range mutations {
		filed := mutation.Result
		if mutation.Err != nil && filed.Status != engine.Error {
			filed = engine.Result{Rule: rule, Status: engine.Error, Message: evaluationFailure(explain(mutation.Err))}
		}
		if filed.Rule != nil && (filed.Status != engine.Skip || len(filed.Exceptions) > 0) {
			record(mutation.Target, filed)
		}
	}
}

// evaluationFailure words the error of a policy of a CEL kind.
func evaluationFailure(cause string) string {
	const prefix = "failed to evaluate policy: "
	return prefix + strings.Replace(cause, prefix, "", 1)
}

func naming(property string, objects []engine.Ref) map[string]string {
	if len(objects) == 0 {
		return nil
	}
	return map[string]string{property: finding.Refs(objects...)}
}
