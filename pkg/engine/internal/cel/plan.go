package cel

import (
	"slices"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/library"
)

// planOptionalOr implements or and orValue, which cel-go declares without a
// binding because they evaluate their argument only if they need it.
func planOptionalOr(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok || len(call.Args()) != 2 || call.Function() != "or" && call.Function() != "orValue" {
		return step, nil
	}
	or := optionalOr{call.ID(), call.Args()[0], call.Args()[1], call.Function() == "orValue"}
	if attribute, ok := or.optional.(interpreter.InterpretableAttribute); ok && or.unwrap {
		if path, ok := attribute.Attr().(*fieldPath); ok && path.onlyFields {
			return &pathOrValue{or, path}, nil
		}
	}
	return &or, nil
}

type optionalOr struct {
	id                 int64
	optional, fallback interpreter.Interpretable
	unwrap             bool
}

func (o *optionalOr) ID() int64 { return o.id }

func (o *optionalOr) Eval(vars interpreter.Activation) ref.Val {
	v := o.optional.Eval(vars)
	switch optional, ok := v.(*types.Optional); {
	case ok && !optional.HasValue():
		return o.fallback.Eval(vars)
	case ok && o.unwrap:
		return optional.GetValue()
	default:
		return v
	}
}

var (
	regexFunctions = []*interpreter.RegexOptimization{
		interpreter.MatchesRegexOptimization, library.FindRegexOptimization, library.FindAllRegexOptimization,
	}
	// The planner has nodes of its own for these, so the dispatcher lacks them.
	equalities = map[string]*functions.Overload{
		operators.Equals:    {Binary: types.Equal},
		operators.NotEquals: {Binary: func(a, b ref.Val) ref.Val { return types.Bool(types.Equal(a, b) != types.True) }},
	}
)

// planMetered wraps each call whose work depends on its arguments, so that it is
// charged before it runs.
func (e *Env) planMetered(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	name, args := call.Function(), call.Args()
	for _, regex := range regexFunctions {
		if regex.Function == name && len(args) > 1 {
			if pattern, ok := constant(args[1]).(types.String); ok {
				metered := slices.Clone(args)
				metered[0] = &regexInput{args[0], pattern}
				return regex.Factory(withArgs{call, metered}, string(pattern))
			}
		}
	}
	overload, found := equalities[name]
	if found && (constant(args[0]) != nil || constant(args[1]) != nil) {
		return step, nil // the expression's length bounds the work
	}
	if !found {
		overload, found = e.functions.FindOverload(call.OverloadID())
	}
	if !found {
		overload, found = e.functions.FindOverload(name)
	}
	cost := costFuncFor(name)
	if !found || overload.NonStrict || cost == nil || len(args) == 0 {
		return step, nil
	}
	if expands(name) {
		return &expandingCall{meteredCall{call, args, overload, cost}}, nil
	}
	return &meteredCall{call, args, overload, cost}, nil
}

// constant returns the value of a literal, or nil.
func constant(step interpreter.Interpretable) ref.Val {
	if c, ok := step.(interpreter.InterpretableConst); ok {
		return c.Value()
	}
	return nil
}

type withArgs struct {
	interpreter.InterpretableCall
	args []interpreter.Interpretable
}

func (c withArgs) Args() []interpreter.Interpretable { return c.args }

// regexInput wraps the text argument of a call whose regular expression is a
// precompiled constant, and charges for searching that text.
type regexInput struct {
	interpreter.Interpretable
	pattern ref.Val
}

func (s *regexInput) Eval(vars interpreter.Activation) ref.Val {
	text := s.Interpretable.Eval(vars)
	rootActivation(vars).charge(regexCost(operands{text, s.pattern}))
	return text
}

// meteredCall evaluates a call's arguments, charges for the call, and then runs
// it.
type meteredCall struct {
	call     interpreter.InterpretableCall
	args     []interpreter.Interpretable
	overload *functions.Overload
	cost     costFunc
}

func (c *meteredCall) ID() int64 { return c.call.ID() }

func (c *meteredCall) Eval(vars interpreter.Activation) ref.Val {
	var first operands
	var rest []ref.Val
	for i, arg := range c.args {
		switch v := arg.Eval(vars); {
		case types.IsUnknownOrError(v):
			return v
		case i < len(first):
			first[i] = v
		default:
			rest = append(rest, v)
		}
	}
	rootActivation(vars).charge(1 + c.cost(first))
	o, n := c.overload, len(c.args)
	applies := o.OperandTrait == 0 || first[0].Type().HasTrait(o.OperandTrait)
	switch {
	case applies && n == 1 && o.Unary != nil:
		return o.Unary(first[0])
	case applies && n == 2 && o.Binary != nil:
		return o.Binary(first[0], first[1])
	}
	all := slices.Concat(first[:min(n, len(first))], rest)
	if applies && o.Function != nil {
		return o.Function(all...)
	}
	if receiver, ok := all[0].(traits.Receiver); ok {
		return receiver.Receive(c.call.Function(), c.call.OverloadID(), all[1:])
	}
	return types.NewErr("no such overload: %s", c.call.Function())
}
