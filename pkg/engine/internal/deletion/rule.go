package deletion

import (
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Conditions are the part of a policy that is written in its own language.
type Conditions interface {
	// Bind declares the variables for one object.
	Bind(s *eval.State)
	// Hold reports whether the object is to be deleted.
	Hold(s *eval.State) (bool, error)
}

// Exception is the code of an exception that can name a policy which deletes.
type Exception interface {
	// Spares says why the exception does not cover the object, if it does not.
	Spares(s *eval.State, exception *eval.Exception) (match.Mismatch, error)
}

// rule is the Validator of a policy that deletes.
type rule struct{ conditions Conditions }

// NewRule returns the rule that judges the objects of a policy. It has no Gate.
func NewRule(matcher compiled.Matcher, conditions Conditions, lookups []string) *compiled.Rule {
	r := &compiled.Rule{Name: "delete", WrittenName: "delete", Lookups: lookups}
	r.Match, r.Validator, r.SpeaksForPolicy = matcher, rule{conditions}, true
	r.Reads.Content = true // an error about a Secret must not quote it
	return r
}

// Validate passes an object that is to be deleted. It skips one that an exception
// spares, and fails one for which the conditions do not hold.
func (r rule) Validate(s *eval.State, _ value.Value) eval.Outcome {
	r.conditions.Bind(s)
	if outcome := excepted(s); outcome.Status != eval.None {
		return outcome
	}
	subject := "resource"
	if s.Payload {
		subject = "json"
	}
	switch holds, err := r.conditions.Hold(s); {
	case err != nil:
		return eval.Errorf("failed to evaluate conditions: %w", err)
	case holds:
		return eval.Outcome{Status: eval.Pass, Message: subject + " matched"}
	default:
		return eval.Outcome{Status: eval.Fail, Message: subject + " did not match"}
	}
}

// excepted returns the outcome for an object that an exception spares, or may spare.
func excepted(s *eval.State) (outcome eval.Outcome) {
	var applied []*eval.Exception
	for _, exception := range s.Exceptions {
		why, err := spares(s, exception)
		switch {
		case err != nil:
			why = "it cannot be evaluated"
			outcome = eval.Errorf("failed to evaluate policy exception %s: %w", exception.Key, err)
		case why == "":
			applied = append(applied, exception)
		}
		if s.Explain != nil {
			s.Explain(exception.Explain(string(why)))
		}
	}
	if len(applied) > 0 {
		return s.Excepted("resource is spared by policy exception: ", applied)
	}
	return outcome
}

// spares asks an exception about the stored object, and then about its deletion,
// since an exception may be written for either.
func spares(s *eval.State, exception *eval.Exception) (match.Mismatch, error) {
	code := exception.Code.(Exception)
	storedMismatch, storedErr := code.Spares(s, exception)
	if storedMismatch == "" && storedErr == nil {
		return "", nil
	}
	defer s.Restore(s.Save())
	s.SetRequest(s.AsDeletion())
	deletionMismatch, err := code.Spares(s, exception)
	if deletionMismatch == "" || err != nil {
		return deletionMismatch, err
	}
	return storedMismatch, storedErr
}
