package engine

import (
	"errors"

	celmutate "sluice.dev/sluice/pkg/engine/internal/celpolicy/mutate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// conditionFailure is an error in the conditions of a CEL policy, or of one of its exceptions.
type conditionFailure struct{ error }

func (f conditionFailure) Unwrap() error { return f.error }

func inConditions(err error) bool {
	_, found := errors.AsType[conditionFailure](err)
	return found
}

// celAdmits takes a CEL rule whose constraints match through its exceptions and
// its matchConditions. If it stops there, the outcome says why. Background
// rules have none for conditions that are false.
func (r *run) celAdmits(rule *Rule) (bool, eval.Outcome) {
	switch {
	case r.Operation == "" && len(rule.Targets) > 0: // the object is a target, and no trigger
		return true, eval.Outcome{}
	case rule.Type == MutateExisting: // its exceptions are about its targets
		r.SetRequest(celmutate.AsUpdate(r.Request))
	default:
		if outcome := r.celExcepted(rule); outcome.Status != eval.None {
			return false, outcome
		}
	}
	r.SetView(rule.view)
	holds, err := rule.cel.Holds(&r.State)
	switch {
	case holds:
		return true, eval.Outcome{}
	case err != nil && !ignores(rule, err):
		return false, conditionError(rule, err)
	case rule.Type.IsBackground():
		return false, eval.Outcome{}
	default:
		return false, eval.Outcome{Status: Skip, Message: "skip"}
	}
}

// LeftOut reports whether the result says only that the matchConditions of a
// ValidatingPolicy leave the object out. Reports have no entry for that.
func (r *Result) LeftOut() bool {
	return r.Status == Skip && r.Rule.Type == Validate && r.Rule.Program.Key.CEL() && len(r.Exceptions) == 0
}

// ignores reports whether the error of a condition counts as false, as it does
// for Kubernetes under failurePolicy: Ignore. A failed lookup never does, and
// nor does any error of a background rule, where false could mean deleting.
func ignores(rule *Rule, err error) bool {
	return rule.Program.FailOpen && !rule.Type.IsBackground() && !scope.IsAbort(err)
}

func conditionError(rule *Rule, err error) eval.Outcome {
	lead := "failed to evaluate policy: "
	if rule.Type == Validate {
		lead = "failed to load context: "
	}
	return eval.Outcome{Status: Error, Transient: scope.IsAbort(err), Message: lead + err.Error(), Err: conditionFailure{err}}
}

// celComplaint words the failure of a CEL rule, for a denial or a warning.
func celComplaint(r *Result, policy string) string {
	verb := " failed: "
	if r.Status == Error {
		verb = " error: "
	}
	return "Policy " + policy + verb + r.Verbatim()
}

// ReportedRule is what a report calls the result's rule. A CEL policy has no
// rules of its author's, so there it is mostly empty, or says what stopped it.
func (r *Result) ReportedRule() string {
	switch rule := r.Rule; {
	case rule.cel == nil:
		return rule.Name
	case len(r.Exceptions) > 0:
		return "exception"
	case rule.Type == Generate:
		return rule.Program.Key.Name
	case r.Status == Error && (rule.Type != Validate || r.inConditions):
		return "evaluation"
	default:
		return ""
	}
}
