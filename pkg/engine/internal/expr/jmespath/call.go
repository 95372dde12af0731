package jmespath

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	ast "github.com/kyverno/go-jmespath"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Function describes a function to users.
type Function struct{ Name, Signature, Note string }

// Functions lists every function, by name.
func Functions() []Function {
	list := make([]Function, 0, len(functions))
	for name, f := range functions {
		list = append(list, Function{Name: name, Signature: f.signature, Note: f.note})
	}
	slices.SortFunc(list, func(a, b Function) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// args holds a call's arguments, whose types have been checked. It is an array
// so that a call allocates nothing.
type args [4]value.Value

type body func(s *scope.Scope, a args) (value.Value, error)

// definition is a row in the table of a family of functions. Exactly one of call,
// prepare and withExpression is set.
type definition struct {
	// signature is shown to users, and is also where the parameters' types are
	// read from. A variadic function has one parameter, and is given its result
	// so far with each argument in turn.
	signature string
	note      string
	call      body
	// prepare makes the body for one call site, from its arguments as written.
	prepare func(written []syntax) body
	// withExpression makes the body of a function that takes an &expression.
	withExpression func(expression node) body
}

type function struct {
	definition
	name     string
	params   []param
	variadic bool
}

type param struct {
	types string // as in the signature
	kinds uint8  // a bit for each value.Kind that is accepted
}

const expressionType = "&expression"

var functions = register(standardFunctions, textFunctions, patternFunctions, dataFunctions,
	encodingFunctions, arithmeticFunctions, timeFunctions)

func register(families ...[]definition) map[string]*function {
	table := map[string]*function{}
	for _, d := range slices.Concat(families...) {
		name, rest, _ := strings.Cut(d.signature, "(")
		list, _, _ := strings.Cut(rest, ")")
		list, variadic := strings.CutSuffix(list, ", ...")
		f := &function{definition: d, name: name, variadic: variadic}
		for text := range strings.SplitSeq(list, ", ") {
			if text != "" {
				f.params = append(f.params, newParam(text[strings.IndexByte(text, ' ')+1:]))
			}
		}
		table[name] = f
	}
	return table
}

func newParam(types string) param {
	p := param{types: types}
	for kind := value.KindNull; kind <= value.KindObject; kind++ {
		if types == "any" || strings.Contains(types, kind.String()) {
			p.kinds |= 1 << kind
		}
	}
	return p
}

func compileCall(tree syntax, in input) (node, error) {
	f, known := functions[name(tree)]
	if !known {
		return nil, fmt.Errorf("unknown function: %s", name(tree))
	}
	if given := len(tree.Children); given < len(f.params) || given > len(f.params) && !f.variadic {
		return nil, fmt.Errorf("incorrect number of args: %d given to %s", given, f.signature)
	}
	c := &callSite{function: f, body: f.call}
	if f.prepare != nil {
		c.body = f.prepare(tree.Children)
	}
	for i, child := range tree.Children {
		if err := c.addArgument(i, child, in); err != nil {
			return nil, err
		}
	}
	if f.variadic {
		return c.fold, nil
	}
	return c.apply, nil
}

type callSite struct {
	*function
	body      body
	arguments []node // nil in the place of an &expression
}

func (c *callSite) addArgument(i int, tree syntax, in input) error {
	if c.variadic || c.params[i].types != expressionType {
		argument, err := compile(tree, in)
		c.arguments = append(c.arguments, argument)
		return err
	}
	if tree.NodeType != ast.ASTExpRef {
		return fmt.Errorf("argument %d of %s must start with &", i+1, c.signature)
	}
	expression, err := compile(tree.Children[0], onData)
	c.body = c.withExpression(expression)
	c.arguments = append(c.arguments, nil)
	return err
}

func (c *callSite) apply(s *scope.Scope, current value.Value) (_ value.Value, err error) {
	var a args
	for i, argument := range c.arguments {
		if argument == nil {
			continue
		}
		if a[i], err = argument.lenient(s, current); err != nil {
			return null, err
		}
	}
	// Types are checked second, so that a wrong one cannot hide an Abort.
	for i, p := range c.params {
		if c.arguments[i] != nil && !p.accepts(a[i]) {
			return null, c.wrongType(i, p, a[i])
		}
	}
	return c.run(s, a)
}

func (c *callSite) fold(s *scope.Scope, current value.Value) (result value.Value, err error) {
	values := make([]value.Value, 0, stackItems)
	for _, argument := range c.arguments {
		v, err := argument.lenient(s, current)
		if err != nil {
			return null, err
		}
		values = append(values, v)
	}
	for i, v := range values {
		if !c.params[0].accepts(v) {
			return null, c.wrongType(i, c.params[0], v)
		}
		if result, err = c.run(s, args{result, v}); err != nil {
			return null, err
		}
	}
	return result, nil
}

func (c *callSite) run(s *scope.Scope, a args) (value.Value, error) {
	if err := s.Step(); err != nil {
		return null, err
	}
	v, err := c.body(s, a)
	if err == nil {
		return v, nil
	}
	if scope.IsAbort(err) {
		return null, err
	}
	return null, &functionError{c.name, err}
}

// functionError is a function's refusal of arguments that have the right types.
type functionError struct {
	name string
	err  error
}

func (e *functionError) Error() string {
	return fmt.Sprintf("JMESPath function '%s': %v", e.name, e.err)
}
func (e *functionError) Unwrap() error { return e.err }

// IsBadValue reports whether a function refused an argument that has the right
// type but a malformed value, such as "latest" for a version. A missing field
// causes other errors.
func IsBadValue(err error) bool {
	_, refused := errors.AsType[*functionError](err)
	return refused
}

func (p param) accepts(v value.Value) bool { return p.kinds&(1<<v.Kind()) != 0 }

// wrongType leaves out the value, which may come from a Secret.
func (f *function) wrongType(i int, p param, v value.Value) error {
	return fmt.Errorf("JMESPath function '%s': Invalid type for argument %d: %s, expected: %s", f.name, i+1, v.Kind(), p.types)
}

// chargedString returns text as a value, and charges for it after it has been
// built. That is safe only for a result that is at most a few times as long as the
// function's input. A longer one must be charged before it is built.
func chargedString(s *scope.Scope, text string) (value.Value, error) {
	return value.String(text), s.Spend(len(text))
}

func number(f float64) (value.Value, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return null, errRange
	}
	return value.Float(f), nil
}

// predicate is the body of a test on two strings.
func predicate(test func(a, b string) bool) body {
	return func(_ *scope.Scope, a args) (value.Value, error) {
		return value.Bool(test(a[0].Text(), a[1].Text())), nil
	}
}

// transform is the body of a function from string to string.
func transform(convert func(string) string) body {
	return func(s *scope.Scope, a args) (value.Value, error) { return chargedString(s, convert(a[0].Str())) }
}

// withParsedArgument makes the body of a function whose argument i needs parsing,
// such as a regular expression. A literal is parsed once, when the call is
// compiled, but an error in it is still returned by each call.
func withParsedArgument[T any](i int, parse func(string) (T, error), use func(*scope.Scope, T, args) (value.Value, error)) func([]syntax) body {
	return func(written []syntax) body {
		parseArgument := parse
		if v, isConstant := constant(written[i]); isConstant {
			result, err := parse(v.Str())
			parseArgument = func(string) (T, error) { return result, err }
		}
		return func(s *scope.Scope, a args) (value.Value, error) {
			result, err := parseArgument(a[i].Str())
			if err != nil {
				return null, err
			}
			return use(s, result, a)
		}
	}
}
