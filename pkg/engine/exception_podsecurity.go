package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// podSecurityBody is the body of a podSecurity rule, from which an exception
// can take single findings.
type podSecurityBody interface {
	ValidateExcept(s *eval.State, subject value.Value, extra podsecurity.Exclusions) (outcome eval.Outcome, excepted bool)
}

// exceptPodSecurity skips the rule for an exception that lists no findings. If
// all list some, the outcome has no status, and carries them to judge.
func (r *run) exceptPodSecurity(rule *Rule, applied []*Exception) eval.Outcome {
	for i, exception := range applied {
		if len(exception.podSecurity) == 0 {
			return r.skipFor(rule, "rule is skipped due to policy exception ", applied[i:i+1])
		}
	}
	return eval.Outcome{Exceptions: r.remember(applied)}
}

// judge evaluates the body of a validate rule, less the findings that partial
// exceptions list.
func (r *run) judge(rule *Rule, partial []*Exception) eval.Outcome {
	if len(partial) == 0 {
		return rule.validate.Validate(&r.State, r.Object)
	}
	outcome, excepted := rule.validate.(podSecurityBody).ValidateExcept(&r.State, r.Object, exclusionsOf(partial))
	if excepted {
		return r.skipFor(rule, "rule is skipped due to policy exceptions ", partial)
	}
	return outcome
}

// exclusionsOf returns the findings that partial exceptions allow.
func exclusionsOf(partial []*Exception) (all podsecurity.Exclusions) {
	for _, exception := range partial {
		all = append(all, exception.podSecurity...)
	}
	return all
}
