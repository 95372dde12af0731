package engine

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Exception is a compiled PolicyException. Once it is in a [Set], all its fields are read-only.
type Exception struct {
	Key        Key
	APIVersion string
	UID        types.UID
	// Background says whether the exception counts in scans. The engine does not
	// read it: a scanner leaves the others out of its Set.
	Background bool
	// Confined keeps the lookups of its CEL conditions within its own namespace.
	// Set it, before the exception joins a Set, if a tenant may have written it.
	Confined bool

	targets []exceptedRules
	match   matcher
	// conditions must each hold, and are evaluated in order.
	conditions []*condition.Block
	reads      reads
	// podSecurity, unless empty, is all that is excepted of a podSecurity rule.
	podSecurity podsecurity.Exclusions

	// cel takes the place of all the above but reads, in an exception of policies.kyverno.io.
	cel *celException
}

// exceptedRules are the rules of a policy whose names match one of the globs.
type exceptedRules struct {
	policy Key
	names  []string
}

// excepted returns the outcome of a rule that exceptions cover, or none.
func (r *run) excepted(rule *Rule) eval.Outcome {
	candidates := r.set.excepting[rule]
	if len(candidates) == 0 {
		return eval.Outcome{}
	}
	var applied []*Exception
	var undecided eval.Outcome
	for _, exception := range candidates {
		why, err := r.exceptionMismatch(rule, exception)
		switch {
		case err != nil:
			undecided = eval.Errorf("failed to evaluate policy exception %s: %w", exception.Key, err)
			undecided.Transient, why = true, match.Mismatch(err.Error())
		case why == "":
			applied = append(applied, exception)
		}
		if r.Explain != nil {
			r.Explain(describeException(exception, why))
		}
	}
	switch _, partial := rule.validate.(podSecurityBody); {
	case len(applied) > 0 && partial:
		return r.exceptPodSecurity(rule, applied)
	case len(applied) > 0:
		return r.skipFor(rule, "rule is skipped due to policy exceptions", applied)
	case rule.Type == Validate:
		// In doubt the object is judged, which lets nothing through and changes nothing.
		return eval.Outcome{}
	default:
		return undecided
	}
}

// exceptionMismatch says why an exception does not cover the request, if it
// does not. The error is for a question that another try might answer.
func (r *run) exceptionMismatch(rule *Rule, exception *Exception) (match.Mismatch, error) {
	if r.replayed && !exception.reads.survivesReplay(r.Request) {
		return "it was decided at admission", nil
	}
	if why, err := exception.match.Check(&r.State); why != "" || err != nil {
		return why, err
	}
	defer r.Refund() // an exception must not starve the rule
	defer r.Restore(r.Save())
	if err := r.bindBeyond(rule, exception.reads); err != nil {
		return "", err
	}
	for _, block := range exception.conditions {
		switch holds, _, err := block.EvalMessage(&r.Scope); {
		case eval.Undecided(err):
			return "", err
		case err != nil:
			return match.Mismatch(err.Error()), nil
		case !holds:
			return "its conditions do not hold", nil
		}
	}
	return "", nil
}

// bindBeyond declares the built-in variables in wanted that the rule has not.
func (r *run) bindBeyond(rule *Rule, wanted reads) error {
	before := r.Mark()
	if wanted.roles && !rule.reads.roles {
		if err := lookup.BindRoles(&r.State); err != nil {
			return err
		}
	}
	if wanted.serviceAccount && !rule.reads.serviceAccount {
		lookup.BindServiceAccount(&r.State)
	}
	if wanted.images && !rule.reads.images {
		lookup.BindImages(&r.State, r.arrived)
	}
	if r.Mocks != nil && r.Mark() != before {
		r.bindDerived(rule, r.arrived) // the mocks go back on top
	}
	return nil
}

// survivesReplay reports whether a replayed request has all that is read. What
// is retained of a request depends on its rules alone, not on their exceptions.
func (r reads) survivesReplay(request *eval.Request) bool {
	for _, path := range r.paths {
		switch {
		case len(path) == 0:
			return false
		case path[0] == "object" && request.Operation != admissionv1.Delete && (&Request{data: *request}).Stored():
		case !slices.ContainsFunc(requestIdentity, func(kept []string) bool { return kept[0] == path[0] }):
			return false
		}
	}
	return true
}

// skipFor returns a skip whose message is lead and the keys of the exceptions.
func (r *run) skipFor(rule *Rule, lead string, exceptions []*Exception) eval.Outcome {
	keys := make([]string, len(exceptions))
	for i, exception := range exceptions {
		keys[i] = exception.Key.String()
	}
	outcome := eval.Outcome{Status: Skip, Message: lead + strings.Join(keys, ", "), Exceptions: r.remember(exceptions)}
	r.annotate(rule, &outcome)
	return outcome
}

// remember returns what stands for exceptions in an outcome, until the run ends.
func (r *run) remember(exceptions []*Exception) int32 {
	r.applied = append(r.applied, exceptions)
	return int32(len(r.applied))
}

func (r *run) exceptionsOf(outcome eval.Outcome) []*Exception {
	if outcome.Exceptions == 0 {
		return nil
	}
	return r.applied[outcome.Exceptions-1]
}

func describeException(exception *Exception, why match.Mismatch) string {
	if why == "" {
		return "exception " + exception.Key.String() + " applies"
	}
	return "exception " + exception.Key.String() + " does not apply: " + string(why)
}
