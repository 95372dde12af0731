package eval

import (
	"errors"
	"fmt"

	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// Outcome is a rule's status with its explanation.
type Outcome struct {
	Status Status
	// Transient marks an error that a retry might not have, such as a failed lookup. Of the
	// bodies, only those of the CEL kinds set it.
	Transient bool
	// Exceptions, unless it is 0, refers to the exceptions that caused the outcome.
	// State.ExceptionsOf returns them.
	Exceptions int32
	Message    string
	// Err is the cause of an Error, if that is known. Message may say more.
	Err error
	// Properties go into reports. They may be shared, and are read-only.
	Properties map[string]string
}

// ExistingViolation is the message of a rule that excuses an update for what the old object had.
const ExistingViolation = "skipping the rule evaluation as pre-existing violations are allowed"

// Errorf returns the outcome of a rule that could not be evaluated. As in
// fmt.Errorf, %w keeps a cause.
func Errorf(format string, args ...any) Outcome {
	err := fmt.Errorf(format, args...)
	return Outcome{Status: Error, Message: err.Error(), Err: err}
}

// ExpressionError is the failure of a variable whose expression does not suit
// the request. Unlike a failed lookup, it is the same on every try.
type ExpressionError struct{ Err error }

func (e *ExpressionError) Error() string { return e.Err.Error() }
func (e *ExpressionError) Unwrap() error { return e.Err }

// Undecided reports whether err cut an evaluation short, as a failed lookup or
// an exhausted budget does, rather than being an expression's own result.
func Undecided(err error) bool {
	_, own := errors.AsType[*ExpressionError](err)
	return !own && scope.IsAbort(err)
}

// Preconditions returns the outcome of a rule that they stop, or none if they hold.
func (s *State) Preconditions(block *condition.Block) Outcome {
	holds, reasons, err := block.EvalMessage(&s.Scope)
	switch {
	case err != nil:
		return Outcome{Status: Error, Message: "failed to evaluate preconditions: " + err.Error(), Err: err, Transient: Undecided(err)}
	case holds:
		return Outcome{}
	}
	if message := reasons.String(); message != "" {
		return Outcome{Status: Skip, Message: "preconditions not met; " + message}
	}
	return Outcome{Status: Skip, Message: "preconditions not met"}
}
