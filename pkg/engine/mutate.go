package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Mutate applies the mutate rules that match, each to the output of those
// before it. A policy's changes stay only if none of its rules errs. Then the rules
// that verify images pin them, and leave their verdict to [Engine.Validate]. The error
// is for a request on which no rule could be evaluated.
func (e *Engine) Mutate(ctx context.Context, set *Set, request *Request) (Response, error) {
	response := Response{Mutated: request, Asked: set}
	if request.data.Object.IsNull() {
		return response, nil
	}
	r, err := e.start(ctx, eval.Mutating, set, &request.data, request.explain)
	if err != nil {
		return response, err
	}
	defer r.finish()
	unchanged, own := r.Request, r.User.Username != "" && r.User.Username == e.options.Username
	var invoked []invocation
	var pinning []int32
	for positions := range set.byProgram(r.candidates()) {
		if rule := set.rules[positions[0]]; own && rule.code.SkipOwn {
			continue
		}
		if slices.ContainsFunc(positions, set.verifiesImages) {
			for _, position := range positions {
				if set.verifiesImages(position) {
					pinning = append(pinning, position)
				}
			}
			if positions = slices.DeleteFunc(slices.Clone(positions), set.verifiesImages); len(positions) == 0 {
				continue
			}
		}
		r.mutatePolicy(positions, &response)
		if set.rules[positions[0]].Program.Reinvoked {
			invoked = append(invoked, invocation{positions, r.Object})
		}
	}
	for _, first := range invoked {
		if !value.Equal(first.output, r.Object) {
			r.reinvoke(first.positions, &response)
		}
	}
	if !response.Denied() {
		response.Denial = policyMutationDenial(unchanged, response.Results)
	}
	if !response.Denied() {
		response.Results = append(response.Results, e.pin(r, pinning)...)
	}
	if r.Request != unchanged {
		r.keepRunningContainers()
		response.Mutated = &Request{data: *r.Request, explain: request.explain}
	}
	if !response.Denied() {
		response.Patch, response.Warnings = jsonpatch.Diff(r.Arrived, r.Object), warnings(response.Results)
	}
	return response, nil
}

// invocation is the first run of a policy that asks for a second if the object
// changes after it. In a cluster, such a policy is alone on its webhook, and the
// API server reinvokes it.
type invocation struct {
	positions []int32
	output    value.Value
}

// reinvoke runs a MutatingPolicy again. The policy keeps its one result, which
// the new one replaces if that is an error or made a change.
func (r *run) reinvoke(positions []int32, response *Response) {
	var again Response
	r.mutatePolicy(positions, &again)
	for _, result := range again.Results {
		i := slices.IndexFunc(response.Results, func(first Result) bool { return first.Rule == result.Rule })
		switch {
		case i < 0:
			response.Results = append(response.Results, result)
		case response.Results[i].Blocks:
		case result.Status == Error, result.Status == Pass && !result.Unchanged:
			response.Results[i] = result
		}
	}
}

// mutatePolicy applies one policy, and drops its changes if one of its rules errs.
func (r *run) mutatePolicy(positions []int32, response *Response) {
	saved, first := r.Save(), len(response.Results)
	response.Results = r.mutate(positions, response.Results)
	results := response.Results[first:]
	failures := failuresOf(results)
	if failures == "" {
		return
	}
	r.Restore(saved)
	program, code := results[0].Rule.Program, &results[0].Rule.code
	for i := range results {
		failed := results[i].Status == Error
		results[i].Blocks = failed && !program.FailOpen
		results[i].Warns = failed && program.FailOpen && !code.QuietWhenIgnored
		if results[i].Status == Pass {
			results[i].Status, results[i].Message = Skip, "the change was dropped, because another rule of the policy failed"
		}
	}
	if !code.SpeaksForPolicy && !program.FailOpen && !response.Denied() {
		response.Denial = fmt.Sprintf("mutation policy %[1]s error: failed to apply policy %[1]s rules [%[2]s]", program.Key.Name, failures)
	}
}

// mutate applies the rules of one policy to the run's request, and appends their results.
func (r *run) mutate(positions []int32, results []Result) []Result {
	for _, position := range positions {
		rule := r.set.rules[position]
		object, reachedBody := r.Object, false
		outcome := r.withRule(rule, func() (outcome eval.Outcome) {
			if reachedBody, outcome = r.admits(rule); reachedBody {
				object, outcome = rule.code.Mutator.Mutate(&r.State, object)
				if outcome.Status == Pass {
					if err := rule.Program.checkTTL(r.Object, object); err != nil {
						outcome = eval.Errorf("%w", err)
					}
				}
				rule.code.Annotate(&r.State, &outcome)
			}
			return outcome
		})
		if outcome.Status == eval.None {
			continue
		}
		result := r.result(rule, outcome)
		result.Warns = outcome.Status == Pass && rule.Program.emitWarning
		result.Unchanged = outcome.Status == Pass && value.Equal(object, r.Object)
		results = append(results, result)
		if outcome.Status == Pass && !result.Unchanged {
			r.SetRequest(r.WithObject(object))
		}
		if outcome.Status == Pass && rule.policy.applyOne || outcome.Status == Error && reachedBody {
			break
		}
	}
	return results
}

func failuresOf(results []Result) string {
	var failures []string
	for i := range results {
		if results[i].Status == Error {
			failures = append(failures, results[i].Rule.Name+": "+results[i].Verbatim())
		}
	}
	return strings.Join(failures, " ")
}
