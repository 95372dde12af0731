package cel

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/types"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// Condition compiles an expression for Holds.
func (c *Compiler) Condition(text string) *Expr { return c.Compile(text, types.BoolType) }

// Holds evaluates an expression that must give a boolean.
func (a *Activation) Holds(e *Expr) (bool, error) {
	result, err := a.Eval(e)
	if err != nil {
		return false, err
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("must evaluate to bool but got %s", result.Type().TypeName())
	}
	return bool(holds), nil
}

// All evaluates conditions as Kubernetes does matchConditions: if one is false,
// errors in the others are ignored. cause is the condition that is false, or else
// the first that had an error.
func (a *Activation) All(conditions []*Expr) (holds bool, cause *Expr, first error) {
	for _, e := range conditions {
		switch holds, err := a.Holds(e); {
		case err == nil && !holds:
			return false, e, nil
		case scope.IsAbort(err):
			return false, e, err
		case err != nil && first == nil:
			cause, first = e, err
		}
	}
	return first == nil, cause, first
}

// Validation is a condition, with the expression that gives its message when it is
// false.
type Validation struct {
	Condition *Expr
	// Message is nil if there is no messageExpression.
	Message *Expr
}

// Validation compiles an expression and its messageExpression, which may be empty.
func (c *Compiler) Validation(expression, messageExpression string) Validation {
	v := Validation{Condition: c.Condition(expression)}
	if messageExpression != "" {
		v.Message = c.Compile(messageExpression, types.StringType)
	}
	return v
}

// FirstFailure returns the position of the first validation that is false or
// has an error, or -1.
func (a *Activation) FirstFailure(validations []Validation) (int, error) {
	for i := range validations {
		if holds, err := a.Holds(validations[i].Condition); !holds {
			return i, err
		}
	}
	return -1, nil
}

// Message evaluates a messageExpression. It gives "" if there is none, and for
// what Kubernetes would not show: several lines, or more than 5 KiB.
func (a *Activation) Message(v Validation) (string, error) {
	if v.Message == nil {
		return "", nil
	}
	result, err := a.Eval(v.Message)
	if err != nil {
		return "", err
	}
	text, ok := result.(types.String)
	if !ok {
		return "", fmt.Errorf("must evaluate to string but got %s", result.Type().TypeName())
	}
	message := strings.TrimSpace(string(text))
	if len(message) > celconfig.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(message, "\n") {
		return "", nil
	}
	a.state.Exposure.NoteText(message)
	return strings.Clone(message), nil // it may be part of the request's body
}
