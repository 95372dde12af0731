package cel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"

	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// maxLocateSteps bounds the parts of one expression that are compiled and evaluated by themselves.
const maxLocateSteps = 500

// Violations says which parts of an expression make it false. It takes the expression
// apart at its logical operators and loops, and evaluates each part by itself.
func (a *Activation) Violations(e *Expr) []model.Violation {
	// Without macros, all() and has() stay calls, which can be written out again.
	withoutMacros, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	parsed, faults := withoutMacros.Parse(common.NewTextSource(e.Text))
	if len(faults.GetErrors()) > 0 {
		return nil
	}
	unit := *a.unit
	unit.reads = slices.Clone(unit.reads)
	checker, err := unit.env.checker.Extend(
		celgo.CustomTypeProvider(variableTypes{unit.env.checker.CELTypeProvider(), &unit}),
		celgo.Variable(variablesName, variablesType))
	if err != nil {
		return nil
	}
	l := locator{activation: a, compiler: &Compiler{&unit, checker}, source: parsed.SourceInfo()}
	return l.locate(parsed.Expr(), true)
}

// locator holds the state of one call of Violations.
type locator struct {
	activation *Activation
	compiler   *Compiler
	source     *ast.SourceInfo
	// loops are those around the current part, the outermost first.
	loops []loopVariable
	steps int
}

// loopVariable is the variable of a loop, at one element.
type loopVariable struct {
	name, list string
	index      int
	element    value.Value
}

func (l *locator) text(e ast.Expr) string {
	text, _ := parser.Unparse(e, l.source, parser.WrapOnOperators()) // an empty text fails to compile
	return text
}

// eval returns the value of a part, or null if it has none.
func (l *locator) eval(e ast.Expr) value.Value {
	if l.steps++; l.steps > maxLocateSteps {
		return value.Value{}
	}
	text := l.text(e)
	for _, loop := range slices.Backward(l.loops) {
		text = fmt.Sprintf("[(%s)[%d]].map(%s, %s)[0]", loop.list, loop.index, loop.name, text)
	}
	result, err := l.activation.Eval(l.compiler.Compile(text))
	if optional, ok := result.(*types.Optional); ok && optional.HasValue() {
		result = optional.GetValue()
	}
	if err != nil {
		return value.Value{}
	}
	converted, _ := ToValue(result) // what is not JSON counts as no value
	return converted
}

// locate returns the reasons why a part does not have the wanted result. There are none if it has.
func (l *locator) locate(e ast.Expr, want bool) (violations []model.Violation) {
	if got := l.eval(e); got.Kind() != value.KindBool || got.Bool() == want {
		return nil
	}
	if e.Kind() != ast.CallKind {
		return l.violation(e, fmt.Sprintf("set it to %t", want))
	}
	call := e.AsCall()
	switch name, args := call.FunctionName(), call.Args(); {
	case name == operators.LogicalNot:
		return l.locate(args[0], !want)
	case name == operators.LogicalAnd, name == operators.LogicalOr:
		violations = l.locate(args[0], want)
		others := l.locate(args[1], want)
		either := (name == operators.LogicalOr) == want
		if either && len(violations) > 0 && len(others) > 0 && others[0].Fix != "" {
			others[0].Fix = "or " + others[0].Fix
		}
		return append(violations, others...)
	case name == operators.Conditional && l.eval(args[0]).Bool():
		return l.locate(args[1], want)
	case name == operators.Conditional:
		return l.locate(args[2], want)
	case len(args) == 2 && (name == operators.All && want || name == operators.Exists && !want):
		if violations = l.locateElements(call, want); violations != nil {
			return violations
		}
	}
	return l.locateCall(e, want)
}

// locateElements returns the violations of each element that fails a loop.
func (l *locator) locateElements(loop ast.CallExpr, want bool) (violations []model.Violation) {
	for i, element := range l.eval(loop.Target()).Items() {
		l.loops = append(l.loops, loopVariable{name: loop.Args()[0].AsIdent(), list: l.text(loop.Target()), index: i, element: element})
		violations = append(violations, l.locate(loop.Args()[1], want)...)
		l.loops = l.loops[:len(l.loops)-1]
	}
	return violations
}

// fixes say how to make a comparison true, and how to make it false. Its other operand follows.
var fixes = map[string]struct{ toHold, toFail string }{
	operators.Equals:        {"set it to ", "use a value other than "},
	operators.NotEquals:     {"use a value other than ", "set it to "},
	operators.Less:          {"use less than ", "use at least "},
	operators.LessEquals:    {"use at most ", "use more than "},
	operators.Greater:       {"use more than ", "use at most "},
	operators.GreaterEquals: {"use at least ", "use less than "},
	operators.In:            {"use one of ", "use none of "},
	"startsWith":            {"use a value that starts with ", "use a value that does not start with "},
	"endsWith":              {"use a value that ends with ", "use a value that does not end with "},
	"contains":              {"use a value that contains ", "use a value that does not contain "},
	"matches":               {"use a value that matches ", "use a value that does not match "},
}

// locateCall describes a call that is not taken apart any further.
func (l *locator) locateCall(e ast.Expr, want bool) []model.Violation {
	call := e.AsCall()
	name, operands := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		operands = slices.Concat([]ast.Expr{call.Target()}, operands)
	}
	fix, compares := fixes[name]
	add, remove := "add ", "remove "
	if !want {
		fix.toHold, add = fix.toFail, remove
	}
	switch {
	case name == operators.Has, name == "hasValue":
		return l.violation(operands[0], add+"it")
	case !compares || len(operands) != 2:
		return l.violation(e, "")
	case name == operators.In && operands[0].Kind() == ast.LiteralKind:
		return l.violation(operands[1], add+l.text(operands[0]))
	case operands[0].Kind() == ast.LiteralKind:
		return l.violation(operands[1], "")
	}
	if other := l.eval(operands[1]); !other.IsNull() {
		return l.violation(operands[0], fix.toHold+other.Readable())
	}
	return l.violation(operands[0], "")
}

// plainField matches an expression that is only a field.
var plainField = regexp.MustCompile(`^(\w+)((?:\.\??\w+|\[\??(?:\d+|"[^"]*")\])*)$`)

// violation names a part by its field in the object, or else by its text.
func (l *locator) violation(e ast.Expr, fix string) []model.Violation {
	if e.Kind() == ast.CallKind && e.AsCall().FunctionName() == "orValue" {
		e = e.AsCall().Target() // the default is not the object's value
	}
	violation := model.Violation{Field: l.text(e), Fix: fix}
	if found := l.eval(e); !found.IsNull() {
		violation.Value = found.Readable()
	}
	parts := plainField.FindStringSubmatch(violation.Field)
	if parts == nil {
		return []model.Violation{violation}
	}
	root, rest, s := parts[1], strings.ReplaceAll(parts[2], "?", ""), l.activation.state
	if root == Object.Name {
		violation.Field = s.StoredField(strings.TrimPrefix(rest, "."))
	}
	for _, loop := range l.loops {
		if path, inObject := s.FieldOf(loop.element); inObject && loop.name == root {
			violation.Field = path + rest
		}
	}
	return []model.Violation{violation}
}
