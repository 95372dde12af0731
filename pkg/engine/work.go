package engine

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Work is the background work of one type that a request causes for one policy.
type Work struct {
	Program *Program
	// Type is Generate or MutateExisting.
	Type RuleType
	// Rules are those whose match and preconditions hold.
	Rules []*Rule
	// Retract are the synchronizing rules whose generated objects must go, because the trigger was
	// deleted or an UPDATE made it stop matching.
	Retract []*Rule
}

// Triggered says which generate and mutate-existing rules a request fires. The
// results are for rules that match but do not fire. The error is for a request
// on which no rule could be evaluated.
func (e *Engine) Triggered(ctx context.Context, set *Set, request *Request) (work []Work, results []Result, _ error) {
	if !set.hasBackground || request.terminating() {
		return nil, nil, nil
	}
	r, err := e.start(ctx, eval.Background, set, asTrigger(&request.data), request.explain)
	if err != nil {
		return nil, nil, err
	}
	defer r.finish()
	own := r.User.Username != "" && r.User.Username == e.options.Username
	for positions := range set.byProgram(r.candidates()) {
		program := set.rules[positions[0]].Program
		byType := map[RuleType]*Work{Generate: {}, MutateExisting: {}}
		for _, position := range positions {
			rule := set.rules[position]
			w := byType[rule.Type]
			if own && rule.code.SkipOwn {
				continue
			}
			fires, outcome := r.fires(rule)
			retracts := false
			if !fires && outcome.Status != Error && rule.Synchronize {
				retracts, outcome = r.retracts(rule, outcome)
			}
			switch {
			case retracts:
				w.Retract = append(w.Retract, rule)
			case rule.policy.applyOne && len(w.Rules) > 0: // an earlier rule has fired
			// The controller decides again from the stored object, and retries a failed lookup.
			case fires, outcome.Transient && request.Stored() && r.Operation != admissionv1.Delete:
				w.Rules = append(w.Rules, rule)
			case outcome.Status != eval.None:
				result := r.result(rule, outcome)
				result.Blocks, result.Warns = outcome.Transient && !program.FailOpen, outcome.Transient && program.FailOpen
				results = append(results, result)
			}
		}
		for _, t := range []RuleType{Generate, MutateExisting} {
			if w := byType[t]; len(w.Rules)+len(w.Retract) > 0 {
				work = append(work, Work{program, t, w.Rules, w.Retract})
			}
		}
	}
	return work, results, nil
}

// terminating reports an UPDATE of an object on its way out, such as the
// removal of a finalizer. It must not bring back what the deletion retracted.
func (r *Request) terminating() bool {
	return r.data.Operation == admissionv1.Update && !r.data.Object.At("metadata", "deletionTimestamp").IsNull()
}

// asTrigger shows background rules a deleted object as both old and new.
func asTrigger(request *eval.Request) *eval.Request {
	if request.Operation == admissionv1.Delete {
		return request.WithObject(request.OldObject)
	}
	return request
}

func (r *run) fires(rule *Rule) (fires bool, outcome eval.Outcome) {
	if r.Operation == admissionv1.Delete && !rule.code.OnDelete {
		return false, outcome
	}
	outcome = r.withRule(rule, func() (outcome eval.Outcome) {
		if !r.canOnlyRetract(rule) {
			fires, outcome = r.admits(rule)
		}
		return outcome
	})
	return fires, outcome
}

// canOnlyRetract reports whether the rule does not list the request, which can then only
// remove what the rule generated. After a failed lookup it returns false, and the full match
// reports the error.
func (r *run) canOnlyRetract(rule *Rule) bool {
	if rule.code.Listed == nil {
		return false
	}
	why, err := rule.code.Listed.Check(&r.State)
	follows := why != "" && err == nil
	if follows && r.Explain != nil {
		r.explain(describeMatch(rule, why))
	}
	return follows
}

// retracts reports whether the request's object stops being a trigger of the rule, so that
// what was generated for it must go. It returns the earlier outcome, unless a lookup fails.
func (r *run) retracts(rule *Rule, earlier eval.Outcome) (retracts bool, _ eval.Outcome) {
	outcome := r.withRule(rule, func() (outcome eval.Outcome) {
		switch {
		case r.Operation == admissionv1.Delete && (!rule.code.OnDelete || r.canOnlyRetract(rule)):
			retracts, outcome = r.matches(rule)
		case r.Operation == admissionv1.Update && !r.OldObject.IsNull():
			if r.canOnlyRetract(rule) { // so fires has not asked whether the new object stays
				if stays, outcome := r.admits(rule); stays || outcome.Status != eval.None {
					return outcome
				}
			}
			defer func(arrived value.Value) { r.Arrived = arrived }(r.Arrived)
			r.Arrived = r.OldObject
			r.SetRequest(r.WithObject(r.OldObject))
			retracts, outcome = r.admits(rule)
		}
		return outcome
	})
	if outcome.Transient {
		return false, outcome
	}
	return retracts, earlier
}
