// Package condition evaluates preconditions and deny conditions.
package condition

import (
	"fmt"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Block is a compiled set of conditions. It is immutable, and safe for
// concurrent use. A nil Block holds.
type Block struct {
	anyOf, allOf []condition
	hasAny       bool   // an empty any is false, but an absent one is true
	separator    string // between messages
}

type condition struct {
	key, value side
	name       string // of the operator
	operator   operator
	rawMessage string
	message    *template.Template
}

// side is the key or the value of a condition.
type side struct {
	template *template.Template // nil for a constant
	constant operand
	// ofRequest is set if the wildcards in the template's value count as the requester's.
	ofRequest bool
}

// operator evaluates a condition whose key is not null. Operands of the wrong type
// make it false. It returns an error only if the scope runs out of time or bytes.
type operator func(s *scope.Scope, key, val operand) (bool, error)

var operators = map[string]operator{
	"Equals":                      equals,
	"Equal":                       equals,
	"NotEquals":                   notEquals,
	"NotEqual":                    notEquals,
	"GreaterThan":                 ordered(compare, greater),
	"GreaterThanOrEquals":         ordered(compare, greaterOrEqual),
	"LessThan":                    ordered(compare, less),
	"LessThanOrEquals":            ordered(compare, lessOrEqual),
	"DurationGreaterThan":         ordered(compareDurations, greater),
	"DurationGreaterThanOrEquals": ordered(compareDurations, greaterOrEqual),
	"DurationLessThan":            ordered(compareDurations, less),
	"DurationLessThanOrEquals":    ordered(compareDurations, lessOrEqual),
	"AnyIn":                       anyIn,
	"AllIn":                       allIn,
	"AnyNotIn":                    anyNotIn,
	"AllNotIn":                    allNotIn,
	"In":                          in,
	"NotIn":                       notIn,
}

// Eval reports whether the block holds. message joins the messages of the
// evaluated conditions that agree with that outcome, without substituting their
// variables.
func (b *Block) Eval(s *scope.Scope) (holds bool, message string, err error) {
	holds, m, err := b.EvalMessage(s)
	return holds, m.String(), err
}

// EvalMessage is Eval for a caller that needs the message for only one outcome,
// or needs it substituted. Nothing is built until the Message is used.
func (b *Block) EvalMessage(s *scope.Scope) (holds bool, message Message, err error) {
	return b.eval(s, Tolerance{})
}

// EvalDespite reports whether the block holds, in three-valued logic. A block with an
// unknown condition under `any` still holds if a later one is true and `all` holds.
// If it does not, the error of the first unknown condition is returned.
func (b *Block) EvalDespite(s *scope.Scope, tolerance Tolerance) (bool, error) {
	holds, _, err := b.eval(s, tolerance)
	return holds, err
}

func (b *Block) eval(s *scope.Scope, tolerance Tolerance) (holds bool, message Message, err error) {
	if b == nil {
		return true, Message{}, nil
	}
	unknown := unknowns{Tolerance: tolerance}
	firstTrue, err := unknown.firstTrue(s, b.anyOf)
	if err != nil {
		return false, Message{}, err
	}
	firstFalse, err := first(s, b.allOf, false)
	if err != nil && !unknown.follows(err) {
		return false, Message{}, err
	}
	holds = (!b.hasAny || firstTrue < len(b.anyOf)) && firstFalse == len(b.allOf)
	if holds {
		return true, Message{b.anyOf[firstTrue:min(firstTrue+1, len(b.anyOf))], b.allOf, b.separator}, nil
	}
	if unknown.first != nil {
		return false, Message{}, unknown.first
	}
	return false, Message{b.anyOf[:firstTrue], b.allOf[firstFalse:min(firstFalse+1, len(b.allOf))], b.separator}, nil
}

// EvalAllFirst reports whether the block holds, in the way of a cleanup policy: `all`
// is evaluated before `any`, and an empty `any` is true.
func (b *Block) EvalAllFirst(s *scope.Scope) (bool, error) {
	if b == nil {
		return true, nil
	}
	if firstFalse, err := first(s, b.allOf, false); err != nil || firstFalse < len(b.allOf) {
		return false, err
	}
	firstTrue, err := first(s, b.anyOf, true)
	return err == nil && (len(b.anyOf) == 0 || firstTrue < len(b.anyOf)), err
}

// Causes returns the index of every condition under `any` that is true, if the
// block holds. For a block that holds and has no `any`, it returns the single
// index 0. For a block that does not hold it returns none.
func (b *Block) Causes(s *scope.Scope) (causes []int, err error) {
	if holds, _, err := b.EvalMessage(s); !holds {
		return nil, err
	}
	if b == nil || !b.hasAny {
		return []int{0}, nil
	}
	for i := range b.anyOf {
		// Eval stops at the first true condition, and a later one may rely on that,
		// for example to read a field that may be missing. So its error is ignored.
		switch holds, err := b.anyOf[i].eval(s); {
		case scope.IsAbort(err):
			return nil, err
		case holds:
			causes = append(causes, i)
		}
	}
	return causes, nil
}

// first returns the index of the first condition that evaluates to outcome, or
// len(conditions) if none does.
func first(s *scope.Scope, conditions []condition, outcome bool) (int, error) {
	for i := range conditions {
		if holds, err := conditions[i].eval(s); err != nil || holds == outcome {
			return i, err
		}
	}
	return len(conditions), nil
}

func (c *condition) eval(s *scope.Scope) (holds bool, err error) {
	key, err := c.key.eval(s)
	if err != nil {
		return false, fmt.Errorf("failed to substitute variables in condition key: %w", err)
	}
	val, err := c.value.eval(s)
	if err != nil {
		return false, fmt.Errorf("failed to substitute variables in condition value: %w", err)
	}
	if !key.IsNull() {
		holds, err = c.operator(s, key, val)
	}
	if s.Trace != nil {
		s.Trace(key.String()+" "+c.name+" "+val.String(), value.Bool(holds), err)
	}
	return holds, err
}

func (d *side) eval(s *scope.Scope) (operand, error) {
	if d.template == nil {
		return d.constant, nil
	}
	reads := s.RequestReads()
	v, err := d.template.Eval(s)
	return operand{Value: v, fromRequest: d.ofRequest && s.RequestReads() != reads}, err
}

// Variables lists the variables of all keys, values and messages.
func (b *Block) Variables() []template.Variable {
	var variables []template.Variable
	for _, c := range b.conditions() {
		for _, t := range []*template.Template{c.key.template, c.value.template, c.message} {
			variables = append(variables, t.Variables()...)
		}
	}
	return variables
}

// Deprecated names the deprecated operators that the block uses, each once.
func (b *Block) Deprecated() []string {
	var names []string
	for _, c := range b.conditions() {
		if (c.name == "In" || c.name == "NotIn") && !slices.Contains(names, c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

func (b *Block) conditions() []condition {
	if b == nil {
		return nil
	}
	return slices.Concat(b.anyOf, b.allOf)
}
