package cel

import (
	"fmt"
	"slices"
	"unique"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
)

// Expr is a compiled expression. It is immutable.
type Expr struct {
	Text string
	// Type is what the checker knows of the result.
	Type *types.Type
	// Err says why the text does not compile. Evaluating it then gives Err too.
	Err *CompileError
	// Reads are the paths that it may read, each starting with an input.
	Reads [][]string
	// Bare is set if the whole expression is one of those paths, such as
	// object.spec.
	Bare bool
	// ReadsVariables says that it names `variables`, whose own reads are not among Reads.
	ReadsVariables bool

	calls []string
	plan  interpreter.Interpretable
	// join is zero unless the expression is one. See joinKey.
	join unique.Handle[string]
}

// CompileError is the fault in an expression's text.
type CompileError struct{ Detail string }

func (e *CompileError) Error() string { return e.Detail }

// Unit is what the expressions of one policy or rule share: an environment and
// variables. It is immutable once the last expression has been compiled.
type Unit struct {
	env       *Env
	variables []variable
	reads     []string
}

// Reads reports whether any of the unit's expressions names an input.
func (u *Unit) Reads(input Input) bool { return slices.Contains(u.reads, input.Name) }

// Compiler compiles the expressions of one Unit. It is large, so keep only the Unit.
type Compiler struct {
	Unit    *Unit
	checker *celgo.Env
}

// NewCompiler returns a compiler for expressions that have no `variables`.
func (e *Env) NewCompiler() *Compiler { return &Compiler{&Unit{env: e}, e.checker} }

// NewCompilerWithVariables returns a compiler whose expressions can read, as
// fields of `variables`, what Declare has been given before them.
func (e *Env) NewCompilerWithVariables() *Compiler {
	unit := &Unit{env: e}
	checker, err := e.checker.Extend(
		celgo.CustomTypeProvider(variableTypes{e.checker.CELTypeProvider(), unit}),
		celgo.Variable(variablesName, variablesType))
	if err != nil {
		panic(fmt.Errorf("invalid CEL dialect: %w", err)) // it has an input of that name
	}
	return &Compiler{unit, checker}
}

// Compile compiles an expression whose result has one of the wanted types, or
// any if there are none. A result of type dyn is left for the caller to check.
func (c *Compiler) Compile(text string, want ...*types.Type) *Expr {
	failed := func(format string, args ...any) *Expr {
		return &Expr{Text: text, Type: types.DynType, Err: &CompileError{fmt.Sprintf(format, args...)}}
	}
	checked, issues := c.checker.Compile(text)
	if issues.Err() != nil {
		return failed("compilation failed: %s", issues)
	}
	got := checked.OutputType()
	e := &Expr{Text: text, Type: got}
	e.recordUses(c.Unit.env, checked.NativeRep())
	e.join = joinKey(e, checked)
	for _, path := range e.Reads {
		if !slices.Contains(c.Unit.reads, path[0]) {
			c.Unit.reads = append(c.Unit.reads, path[0])
		}
	}
	if len(want) > 0 && got.Kind() != types.DynKind && !slices.ContainsFunc(want, got.IsExactType) {
		return failed("must evaluate to %v but got %v", want[0], got)
	}
	callQuantifiers(checked.NativeRep())
	var err error
	e.plan, err = c.Unit.env.planner.NewInterpretable(checked.NativeRep(),
		interpreter.InterruptableEval(), interpreter.Optimize(), interpreter.CustomDecorator(planQuantifier),
		interpreter.CustomDecorator(planOptionalOr), interpreter.CustomDecorator(c.Unit.env.planMetered))
	if err != nil {
		return failed("program instantiation failed: %v", err)
	}
	return e
}
