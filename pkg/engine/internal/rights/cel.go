package rights

import (
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Expression is a CEL expression of a policy.
type Expression struct {
	Field *field.Path
	Text  string
	// Gives is set if the policy writes the objects that the expression evaluates
	// to. It returns the needs for each of them.
	Gives Writer
}

// Writer returns what a policy needs to write an object.
type Writer func(at *field.Path, kind match.KindSelector, name string, object value.Value) []Need

// OfDocument returns what a policy needs to write an object whose text is in the
// policy, though parts of it may be computed.
func (w Writer) OfDocument(at *field.Path, object value.Value) []Need {
	if _, isList := object.Get("items"); isList {
		return w(at, Anything, "", value.Value{})
	}
	kind := KindOf(Member(object, "apiVersion", computed), Member(object, "kind", computed))
	return w(at, kind, Member(object.At("metadata"), "name", ""), object)
}

// OfExpressions returns the needs of all the expressions of a namespaced CEL
// policy. apply gives the needs of a call to generator.Apply, and is nil if the
// policy cannot make one.
//
// An expression can bind `resource` to any other name. So calls are recognized by
// their method name and arguments alone, whatever their receiver is.
func OfExpressions(expressions []Expression, variables []registrationv1.Variable, apply Writer) []Need {
	a := &analysis{variables: map[string]ast.Expr{}, written: map[ast.Expr]bool{}, values: map[ast.Expr]value.Value{}}
	trees := make([]ast.Expr, len(expressions))
	shadowed := false
	for i, e := range expressions {
		trees[i] = parse(e.Text)
		if trees[i] == nil {
			return []Need{{Field: e.Field, Purpose: "for an expression that cannot be analysed", Verbs: []string{wildcard}, Kind: Anything}}
		}
		shadowed = shadowed || mayShadowVariables(trees[i])
	}
	if !shadowed {
		a.declare(variables)
	}
	for i, e := range expressions {
		ast.PreOrderVisit(trees[i], ast.NewExprVisitor(func(node ast.Expr) { a.addCall(e.Field, node.AsCall(), apply) }))
		if e.Gives != nil {
			a.addObjects(e.Field, trees[i], e.Gives)
		}
	}
	return a.needs
}

// parse parses an expression without expanding macros, so that map and filter
// remain calls. It returns nil for text that does not parse.
func parse(text string) ast.Expr {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	parsed, faults := p.Parse(common.NewTextSource(text))
	if len(faults.GetErrors()) > 0 {
		return nil
	}
	return parsed.Expr()
}

// mayShadowVariables reports whether the name `variables` is used other than to
// select a field. A macro may then have bound it to something else, as in
// list.all(variables, ...), so variables.x need not be the policy's variable.
func mayShadowVariables(tree ast.Expr) bool {
	named, selected := 0, 0
	ast.PreOrderVisit(tree, ast.NewExprVisitor(func(e ast.Expr) {
		if strings.TrimPrefix(e.AsIdent(), ".") == "variables" {
			named++
		}
		if _, ok := variableName(e); ok {
			selected++
		}
	}))
	return named > selected
}

func variableName(e ast.Expr) (string, bool) {
	if e.Kind() != ast.SelectKind || e.AsSelect().Operand().AsIdent() != "variables" {
		return "", false
	}
	return e.AsSelect().FieldName(), true
}

// analysis collects the needs of one policy's expressions.
type analysis struct {
	needs []Need
	// variables holds the definition of each variable that has just one.
	variables map[string]ast.Expr
	// written and values remember the expressions that have been analysed. Without
	// them, variables that refer to one another would be analysed over and over.
	written map[ast.Expr]bool
	values  map[ast.Expr]value.Value
}

func (a *analysis) declare(variables []registrationv1.Variable) {
	definitions := map[string]int{}
	for _, variable := range variables {
		definitions[variable.Name]++
	}
	for _, variable := range variables {
		if tree := parse(variable.Expression); tree != nil && definitions[variable.Name] == 1 {
			a.variables[variable.Name] = a.resolve(tree)
		}
	}
}

// resolve returns the expression that e stands for, after unwrapping dyn() and
// replacing a variable with its definition.
func (a *analysis) resolve(e ast.Expr) ast.Expr {
	if call := e.AsCall(); call.FunctionName() == "dyn" && len(call.Args()) == 1 {
		return a.resolve(call.Args()[0])
	}
	if name, ok := variableName(e); ok && a.variables[name] != nil {
		return a.variables[name]
	}
	return e
}

// text returns the value of a string literal. For any other expression it returns
// the placeholder computed.
func (a *analysis) text(e ast.Expr) string {
	if text, ok := a.resolve(e).AsLiteral().(types.String); ok {
		return string(text)
	}
	return computed
}

// method returns the name of a method in lower case, since each has two spellings.
func method(call ast.CallExpr) string {
	if !call.IsMemberFunction() || len(call.Args()) == 0 {
		return ""
	}
	return strings.ToLower(call.FunctionName())
}

// addCall adds the needs of a call that reads or writes.
func (a *analysis) addCall(at *field.Path, call ast.CallExpr, apply Writer) {
	switch args := call.Args(); method(call) {
	case "get":
		// Only globalContext.Get takes so few strings.
		if len(args) == 1 || len(args) == 2 && isLiteral(a.text(args[0])) {
			a.needs = append(a.needs, OfEntry(at, a.text(args[0])))
			return
		}
		kind := a.kindOfCall(call)
		a.needs = append(a.needs, OfRead(at, kind, a.text(args[len(args)-1])))
		if kind == Anything && len(args) == 2 { // it may be globalContext.Get all the same
			a.needs = append(a.needs, OfEntry(at, computed))
		}
	case "list":
		a.needs = append(a.needs, OfRead(at, a.kindOfCall(call), ""))
	case "post":
		a.needs = append(a.needs, Need{Field: at, Purpose: "to post it", Verbs: []string{"create"}, Kind: a.kindOfCall(call)})
	case "apply":
		if apply != nil {
			a.addObjects(at, args[len(args)-1], apply)
		}
	}
}

// kindOfCall selects what the first arguments of Get, List or Post name.
func (a *analysis) kindOfCall(call ast.CallExpr) match.KindSelector {
	args := call.Args()
	if first := a.resolve(args[0]).AsCall(); method(first) == "togvr" && len(first.Args()) == 2 {
		return KindOf(a.text(first.Args()[0]), a.text(first.Args()[1]))
	}
	// Two arguments of Get are a resource and a name, or an entry and a projection.
	if len(args) < 2 || len(args) == 2 && method(call) == "get" {
		return Anything
	}
	// A first argument that is computed may be a whole resource, and the second its namespace.
	apiVersion := a.text(args[0])
	if !isLiteral(apiVersion) {
		return Anything
	}
	return resourceOf(apiVersion, a.text(args[1]))
}

// addObjects adds the needs of writing what an expression gives: an object, or any list of them.
func (a *analysis) addObjects(at *field.Path, e ast.Expr, write Writer) {
	e = a.resolve(e)
	if a.written[e] {
		return
	}
	a.written[e] = true
	if e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == "items" {
		if list := a.resolve(e.AsSelect().Operand()); method(list.AsCall()) == "list" {
			e = list
		}
	}
	var parts []ast.Expr
	switch call := e.AsCall(); {
	case e.Kind() == ast.LiteralKind: // null gives no object, and anything else an error
	case e.Kind() == ast.MapKind:
		a.needs = append(a.needs, write.OfDocument(at, a.valueOf(e))...)
	case e.Kind() == ast.ListKind:
		parts = e.AsList().Elements()
	case call.FunctionName() == operators.Add:
		parts = call.Args()
	case call.FunctionName() == operators.Conditional:
		parts = call.Args()[1:]
	case method(call) == "map":
		parts = call.Args()[len(call.Args())-1:]
	case method(call) == "filter":
		parts = []ast.Expr{call.Target()}
	case method(call) == "get" || method(call) == "list":
		kind := a.kindOfCall(call)
		kind.Subresource = "" // what was read through one is written as the object itself
		a.needs = append(a.needs, write(at, kind, "", value.Value{})...)
	default:
		a.needs = append(a.needs, write(at, Anything, "", value.Value{})...)
	}
	for _, part := range parts {
		a.addObjects(at, part, write)
	}
}

// valueOf returns the string, list and map literals of an expression as JSON.
// Every other part becomes the placeholder computed.
func (a *analysis) valueOf(e ast.Expr) value.Value {
	e = a.resolve(e)
	v, seen := a.values[e]
	if seen {
		return v
	}
	switch e.Kind() {
	case ast.ListKind:
		var items []value.Value
		for _, element := range e.AsList().Elements() {
			items = append(items, a.valueOf(element))
		}
		v = value.Array(items...)
	case ast.MapKind:
		v = a.valueOfMap(e.AsMap())
	default:
		v = value.String(a.text(e))
	}
	a.values[e] = v
	return v
}

func (a *analysis) valueOfMap(m ast.MapExpr) value.Value {
	var members []value.Member
	seen := map[string]bool{}
	for _, entry := range m.Entries() {
		key := a.text(entry.AsMapEntry().Key())
		if seen[key] {
			return value.String(computed)
		}
		seen[key] = true
		members = append(members, value.Member{Key: key, Value: a.valueOf(entry.AsMapEntry().Value())})
	}
	return value.Object(members...)
}
