package background

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/finding"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/pkg/engine"
)

// Reports files what a rule did under its stored trigger. A result without a
// status says that the trigger has left the rule. It must not block.
type Reports interface {
	Record(trigger engine.Ref, result engine.Result)
}

// file passes a step on to the reports. A step that is repeated gives the same
// result, so that it causes no write.
func (r *round) file(ctx context.Context, step pass.Step, result pass.StepResult, requested bool) {
	if step.Rule.Program == nil || result.Skipped != "" || result.Err != nil && stopping(ctx) {
		return
	}
	cel := step.Rule.Program.Key.CEL()
	if cel && step.Rule.Type == engine.MutateExisting {
		r.fileUnderTargets(step.Rule, result.Mutations)
		return
	}
	if step.Detached || step.Successor != "" {
		return // the trigger has no report
	}
	filed := engine.Result{Rule: step.Rule}
	var written []engine.Ref
	switch {
	case step.Retract:
	case result.Err != nil:
		filed.Status, filed.Message = engine.Error, explain(result.Err)
		if cel {
			filed.Message = evaluationFailure(filed.Message)
		}
	case step.Rule.Type == engine.Generate:
		for _, change := range result.Changes {
			if change.Outcome.Applied() {
				written = append(written, engine.Ref(change.ObjectReference))
			}
		}
		if len(written) == 0 && !requested {
			return // it may have rendered nothing, and only kept the inventory
		}
		filed.Status, filed.Properties = engine.Pass, naming(finding.GeneratedResources, written)
		if cel {
			filed.Message, filed.Properties = "policy evaluated successfully", labels.Merge(result.Properties, filed.Properties)
		}
	default:
		filed.Status, filed.Message = engine.Skip, "no target needed a change"
		for _, mutation := range result.Mutations {
			if mutation.Changed {
				filed.Status, filed.Message, written = engine.Pass, mutation.Result.Message, append(written, mutation.Target)
			}
		}
		if len(written) == 0 && len(result.Patched) > 0 {
			filed.Status, filed.Message = engine.Pass, "" // an earlier attempt made the changes
		}
		filed.Properties = naming(finding.PatchedTarget, written)
	}
	r.deps.Reports.Record(step.Trigger, filed)
}

// fileUnderTargets is file for a MutatingPolicy, whose results go to the objects that it patches.
func (r *round) fileUnderTargets(rule *engine.Rule, mutations []apply.Mutation) {
	for _, mutation := range mutations {
		filed := mutation.Result
		if mutation.Err != nil && filed.Status != engine.Error {
			filed = engine.Result{Rule: rule, Status: engine.Error, Message: evaluationFailure(explain(mutation.Err))}
		}
		if filed.Rule != nil && (filed.Status != engine.Skip || len(filed.Exceptions) > 0) {
			r.deps.Reports.Record(mutation.Target, filed)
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
