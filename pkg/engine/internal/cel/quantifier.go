package cel

import (
	"iter"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"github.com/google/cel-go/parser"
)

// The parser expands all() and exists() into comprehensions, which evaluate several nodes for each
// item besides the predicate. Most validations are one of the two, so they get a loop of their
// own. A decorator of cel-go's planner can reach the arguments of a call, but not the parts of a
// comprehension, so both are first rewritten as calls.

// quantifierFunction names a call whose four arguments are the items, a predicate, the name of
// the predicate's variable, and the result that ends the loop. No expression can spell it.
const quantifierFunction = "@quantifier"

// callQuantifiers replaces each all() and exists() of one variable with a call of quantifierFunction.
func callQuantifiers(checked *ast.AST) {
	factory := ast.NewExprFactory()
	for _, e := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.ComprehensionKind)) {
		loop := e.AsComprehension()
		step := loop.LoopStep().AsCall()
		// No macro but all() and exists() accumulates with && or ||. The new loop has no
		// accumulator, so the old one must have had a name that the predicate cannot read.
		quantifies := slices.Contains([]string{operators.LogicalAnd, operators.LogicalOr}, step.FunctionName())
		if !quantifies || loop.HasIterVar2() || loop.AccuVar() != parser.HiddenAccumulatorName {
			continue
		}
		name := factory.NewLiteral(loop.Result().ID(), types.String(loop.IterVar()))
		decisive := factory.NewLiteral(loop.AccuInit().ID(), types.Bool(step.FunctionName() == operators.LogicalOr))
		e.SetKindCase(factory.NewCall(e.ID(), quantifierFunction, loop.IterRange(), step.Args()[1], name, decisive))
	}
}

// planQuantifier implements quantifierFunction.
func planQuantifier(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok || call.Function() != quantifierFunction {
		return step, nil
	}
	args := call.Args()
	return &quantifier{
		id:        call.ID(),
		items:     args[0],
		predicate: args[1],
		variable:  string(constant(args[2]).(types.String)),
		decisive:  constant(args[3]).(types.Bool),
	}, nil
}

type quantifier struct {
	id               int64
	items, predicate interpreter.Interpretable
	variable         string
	// decisive is the result of the predicate that ends the loop: false for all(), and true for exists().
	decisive types.Bool
}

func (q *quantifier) ID() int64 { return q.id }

// Eval follows && and ||, so the first error counts only if no item is decisive.
func (q *quantifier) Eval(vars interpreter.Activation) ref.Val {
	items := q.items.Eval(vars)
	iterable, ok := items.(traits.Iterable)
	if !ok || !items.Type().HasTrait(traits.IterableType) {
		return types.ValOrErr(items, "got '%T', expected iterable type", items)
	}
	var result ref.Val = !q.decisive
	if list, ok := items.(traits.Lister); ok && list.Size() == types.IntZero {
		return result // Empty lists are common, and need no binding.
	}
	root := rootActivation(vars)
	current := &binding{parent: vars, name: q.variable}
	for item := range itemsOf(iterable) {
		current.value = item
		outcome := q.predicate.Eval(current)
		root.charge(iterationCost)
		switch holds, isBool := outcome.(types.Bool); {
		case isBool && holds == q.decisive:
			return outcome
		case !isBool && !types.IsError(result):
			result = types.MaybeNoSuchOverloadErr(outcome)
		}
	}
	return result
}

// itemsOf yields the items of a list or the keys of a map. For a JSON array, it allocates no iterator.
func itemsOf(iterable traits.Iterable) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		if list, ok := iterable.(*listView); ok {
			items := list.json().Items()
			for i := range items {
				if !yield(View(&items[i])) {
					return
				}
			}
			return
		}
		for it := iterable.Iterator(); it.HasNext() == types.True; {
			if !yield(it.Next()) {
				return
			}
		}
	}
}

// binding is an activation that gives one more name a value.
type binding struct {
	parent interpreter.Activation
	name   string
	value  ref.Val
}

func (b *binding) ResolveName(name string) (any, bool) {
	if name == b.name {
		return b.value, true
	}
	return b.parent.ResolveName(name)
}

func (b *binding) Parent() interpreter.Activation { return b.parent }
