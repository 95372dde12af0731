package classic

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// exceptionCode is a compiled PolicyException of kyverno.io.
type exceptionCode struct {
	targets []exceptedRules
	match   *match.Rule
	// conditions must each hold, and are evaluated in order.
	conditions []*condition.Block
	reads      compiled.Reads
	// podSecurity, unless empty, is all that is excepted of a podSecurity rule.
	podSecurity podsecurity.Exclusions
}

// PolicyNames implements eval.ExceptionCode.
func (e *exceptionCode) PolicyNames() (names []string) {
	for _, target := range e.targets {
		names = append(names, target.policy.Name)
	}
	return names
}

// Names implements eval.ExceptionCode. A cleanup policy is named as a ClusterPolicy or
// Policy would be. It has no rules, so their names play no part.
func (e *exceptionCode) Names(policy model.Key, rule string) bool {
	cleanup := kinds.Of(policy.Kind).FrontEnd == kinds.Cleanup
	return slices.ContainsFunc(e.targets, func(target exceptedRules) bool {
		return target.isFor(policy) && (cleanup || glob.MatchAny(target.names, rule))
	})
}

// ObjectNames implements eval.ExceptionCode.
func (e *exceptionCode) ObjectNames() []string { return e.match.ObjectNames() }

// References implements eval.ExceptionCode.
func (e *exceptionCode) References() (references []eval.Reference) {
	for i, target := range e.targets {
		path := field.NewPath("spec", "exceptions").Index(i)
		references = append(references, eval.Reference{Path: path, Policy: target.policy, Names: target.isFor, ByRule: true, Rules: target.names})
	}
	return references
}

// exceptedRules are the rules of a policy whose names match one of the globs.
type exceptedRules struct {
	policy model.Key
	names  []string
}

func (r exceptedRules) isFor(policy model.Key) bool {
	if kinds.Of(policy.Kind).FrontEnd == kinds.Cleanup {
		return r.policy.Namespace == policy.Namespace && r.policy.Name == policy.Name
	}
	return r.policy == policy
}

// excepted returns the outcome of a rule that exceptions cover, or none.
func (rule *policyRule) excepted(s *eval.State) eval.Outcome {
	candidates := s.Exceptions
	if len(candidates) == 0 {
		return eval.Outcome{}
	}
	if s.Explain == nil { // an explanation also says why the others do not apply
		candidates = s.ExceptionIndex.For(match.NameOf(s.Request))
	}
	var applied []*eval.Exception
	var undecided eval.Outcome
	for _, exception := range candidates {
		why, err := rule.exceptionMismatch(s, exception)
		switch {
		case err != nil:
			undecided = eval.Errorf("failed to evaluate policy exception %s: %w", exception.Key, err)
			undecided.Transient, why = true, match.Mismatch(err.Error())
		case why == "":
			applied = append(applied, exception)
		}
		if s.Explain != nil {
			s.Explain(exception.Explain(string(why)))
		}
	}
	switch _, partial := rule.validate.(podSecurityBody); {
	case len(applied) > 0 && partial:
		return rule.exceptPodSecurity(s, applied)
	case len(applied) > 0 && rule.images != nil && !slices.ContainsFunc(applied, ignoresImages):
		s.PartialExceptions = applied // the body decides them for each image
		return eval.Outcome{}
	case len(applied) > 0:
		return rule.skipFor(s, "rule is skipped due to policy exceptions", applied)
	case rule.Type.Validates():
		// If an exception cannot be decided, the object is validated. That is safe, since validation
		// changes nothing.
		return eval.Outcome{}
	default:
		return undecided
	}
}

// ignoresImages reports whether an exception is decided without the variable "images".
func ignoresImages(exception *eval.Exception) bool {
	return !exception.Code.(*exceptionCode).reads.Images
}

// exceptionMismatch says why an exception does not cover the request, if it
// does not. The error is for a question that another try might answer.
func (rule *policyRule) exceptionMismatch(s *eval.State, exception *eval.Exception) (match.Mismatch, error) {
	code := exception.Code.(*exceptionCode)
	if s.Replayed && !code.reads.SurvivesReplay(s.Request) {
		return "it was decided at admission", nil
	}
	if why, err := code.match.Check(s); why != "" || err != nil {
		return why, err
	}
	defer s.Refund() // an exception must not starve the rule
	defer s.Restore(s.Save())
	if err := rule.bindMissing(s, code.reads); err != nil {
		return "", err
	}
	return code.conditionsMismatch(s)
}

// conditionsMismatch is exceptionMismatch for the conditions alone.
func (e *exceptionCode) conditionsMismatch(s *eval.State) (match.Mismatch, error) {
	for _, block := range e.conditions {
		switch holds, _, err := block.EvalMessage(&s.Scope); {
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

// bindMissing declares the built-in variables in wanted that the rule has not.
func (rule *policyRule) bindMissing(s *eval.State, wanted compiled.Reads) error {
	before := s.Mark()
	if wanted.Roles && !rule.Reads.Roles {
		if err := lookup.BindRoles(s); err != nil {
			return err
		}
	}
	if wanted.ServiceAccount && !rule.Reads.ServiceAccount {
		lookup.BindServiceAccount(s)
	}
	if wanted.Images && !rule.Reads.Images {
		rule.bindImages(s, s.Arrived)
	}
	if s.Mocks != nil && s.Mark() != before {
		rule.bindDerived(s, s.Arrived) // the mocks go back on top
	}
	return nil
}

// podSecurityBody is the body of a podSecurity rule, from which an exception
// can take single findings.
type podSecurityBody interface {
	ValidateExcept(s *eval.State, subject value.Value, extra podsecurity.Exclusions) (outcome eval.Outcome, excepted bool)
}

// exceptPodSecurity skips the rule for an exception that lists no findings. If
// all list some, the outcome has no status, and the state carries them to Validate.
func (rule *policyRule) exceptPodSecurity(s *eval.State, applied []*eval.Exception) eval.Outcome {
	for i, exception := range applied {
		if len(exception.Code.(*exceptionCode).podSecurity) == 0 {
			return rule.skipFor(s, "rule is skipped due to policy exception ", applied[i:i+1])
		}
	}
	s.PartialExceptions = applied
	return eval.Outcome{}
}

// partlyExcepted is the eval.Validator of a podSecurity rule. It leaves out the
// findings that partial exceptions list.
type partlyExcepted struct {
	rule *policyRule
	body podSecurityBody
}

func (p partlyExcepted) Validate(s *eval.State, object value.Value) eval.Outcome {
	partial := s.PartialExceptions
	if len(partial) == 0 {
		return p.rule.validate.Validate(s, object)
	}
	outcome, excepted := p.body.ValidateExcept(s, object, exclusionsOf(partial))
	if excepted {
		return p.rule.skipFor(s, "rule is skipped due to policy exceptions ", partial)
	}
	return outcome
}

// exclusionsOf returns the findings that partial exceptions allow.
func exclusionsOf(partial []*eval.Exception) (all podsecurity.Exclusions) {
	for _, exception := range partial {
		all = append(all, exception.Code.(*exceptionCode).podSecurity...)
	}
	return all
}

// skipFor returns the skip that exceptions cause, with the rule's report properties.
func (rule *policyRule) skipFor(s *eval.State, prefix string, exceptions []*eval.Exception) eval.Outcome {
	outcome := s.Excepted(prefix, exceptions)
	rule.Annotate(s, &outcome)
	return outcome
}
