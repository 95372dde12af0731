package eval

import (
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Gate decides whether a rule that matches a request goes on to its body. It
// evaluates the rule's conditions and exceptions, in the order that its language gives them.
type Gate interface {
	// Admit binds the rule's variables, and reports whether the body is to run. If
	// it is not, the outcome says why, or has no status if there is nothing to report.
	Admit(s *State) (bool, Outcome)
	// Prepare only binds the variables, for the steps of a background task to
	// share. It has an outcome only on error.
	Prepare(s *State) Outcome
	// AdmitPrepared is Admit for a state on which Prepare has been called.
	AdmitPrepared(s *State) (bool, Outcome)
}

// Validator is the body of a rule's validating phase.
type Validator interface {
	Validate(s *State, object value.Value) Outcome
}

// Mutator is the body of a rule's mutating phase. Unless the outcome is Pass, it
// returns the object unchanged. A VerifyImages rule is the exception: its object is always
// kept and only a Pass is reported, since its verdict belongs to the validating phase.
type Mutator interface {
	Mutate(s *State, object value.Value) (value.Value, Outcome)
}

// Allower is a Gate whose exceptions can allow single images and values, which
// the rule's expressions then read.
type Allower interface {
	Allowances(s *State) (images, values []string, err error)
}

// ConditionError is an error in the match conditions of a policy, or of one of its exceptions.
type ConditionError struct{ Err error }

func (e *ConditionError) Error() string { return e.Err.Error() }
func (e *ConditionError) Unwrap() error { return e.Err }

// LookupFailed returns the outcome of a rule that a failed lookup has stopped.
func LookupFailed(err error) Outcome {
	return Outcome{Status: Error, Transient: true, Message: err.Error(), Err: err}
}
