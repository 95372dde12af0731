package engine

import (
	"context"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Validate evaluates every validate rule that matches. A rule that cannot be
// evaluated is a result; the error is for a request that none could be.
func (e *Engine) Validate(ctx context.Context, set *Set, request *Request) (Response, error) {
	r, err := e.start(ctx, eval.Validating, set, &request.data, request.explain)
	if err != nil {
		return Response{}, err
	}
	defer r.finish()
	results := e.validateAll(r, r.candidates())
	response := Response{Results: results, room: r.room, Asked: set, Denial: validationDenial(r.Request, results)}
	if !response.Denied() {
		response.Warnings = warnings(results)
	}
	return e.validateEffect(r, response)
}

// validateInOrder evaluates the rules at some positions, one after another.
func (r *run) validateInOrder(candidates []int32) []Result {
	results := r.roomForResults(len(candidates))
	// Under applyRules: One, a policy gets one audited and one enforced result. These are the last
	// policies to have had each.
	var audited, enforcedOne *Program
	for _, position := range candidates {
		rule := r.set.rules[position]
		program := rule.Program
		enforced := rule.code.Action.Enforce
		outcome := r.validate(rule, &enforced, audited, enforcedOne)
		if outcome.Status == eval.None {
			continue
		}
		results = results[:len(results)+1]
		result := &results[len(results)-1]
		r.fillResult(result, rule, &outcome)
		result.Unchanged = result.Status == Pass && rule.Mutates() // its validating phase changes nothing
		if result.Status == Fail || result.Status == Error {
			result.Blocks = enforced && rule.denies(&outcome)
			result.Warns = !result.Blocks && (enforced || program.emitWarning)
		}
		if rule.policy.applyOne && (result.Status == Pass || result.Status == Fail) {
			if enforced {
				enforcedOne = program
			} else {
				audited = program
			}
		}
	}
	return results
}

// denies reports whether a failure or an error denies the request, where the rule is enforced.
func (r *Rule) denies(outcome *eval.Outcome) bool {
	violated := outcome.Status == Fail || r.code.ErrorIsViolation && !outcome.Transient
	return violated || !r.Program.FailOpen
}

// validate evaluates one rule, and says in enforced whether a violation of it denies the request.
func (r *run) validate(rule *Rule, enforced *bool, audited, enforcedOne *Program) (outcome eval.Outcome) {
	saved := r.Save()
	defer r.leave(&saved, &outcome)
	r.enter(rule)
	admitted, outcome := r.admits(rule)
	if !admitted && outcome.Status == eval.None {
		return outcome
	}
	var err error
	if *enforced, err = rule.code.Action.Enforced(&r.State); err != nil {
		*enforced = true // not knowing must not let a violation through
		return eval.LookupFailed(err)
	}
	if *enforced && rule.Program == enforcedOne || !*enforced && rule.Program == audited {
		return eval.Outcome{}
	}
	if !admitted {
		return outcome
	}
	outcome = rule.code.Validator.Validate(&r.State, r.Object)
	if outcome.Status == Fail && rule.code.ViolatedBefore != nil && rule.code.ViolatedBefore(&r.State) {
		outcome = eval.Outcome{Status: Skip, Message: eval.ExistingViolation}
	}
	rule.code.Annotate(&r.State, &outcome)
	return outcome
}
