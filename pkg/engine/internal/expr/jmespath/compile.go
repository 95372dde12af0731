package jmespath

import (
	"cmp"
	"errors"
	"fmt"

	ast "github.com/kyverno/go-jmespath"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// node applies part of an expression to the current value. With an error it
// returns null.
type node func(s *scope.Scope, current value.Value) (value.Value, error)

// lenient applies the node, and turns a missing key into null.
func (n node) lenient(s *scope.Scope, current value.Value) (value.Value, error) {
	v, err := n(s, current)
	if isMissing(err) {
		err = nil
	}
	return v, err
}

// input says what a node is applied to: a JSON value, or the scope's variables.
// Variables are looked up by name and not gathered into an object, so a node that
// is applied to them ignores its current value.
type input bool

const (
	onData      input = false
	onVariables input = true
)

var null value.Value

func compile(tree syntax, in input) (node, error) {
	switch tree.NodeType {
	case ast.ASTIdentity, ast.ASTCurrentNode, ast.ASTField, ast.ASTSubexpression, ast.ASTIndexExpression:
		return compileSteps(steps(tree), in)
	case ast.ASTLiteral:
		v, err := value.From(tree.Value)
		return func(*scope.Scope, value.Value) (value.Value, error) { return v, nil }, err
	case ast.ASTIndex:
		i, _ := tree.Value.(int)
		return index(i), nil
	case ast.ASTSlice:
		return slice(sliceBounds(tree)), nil
	case ast.ASTKeyValPair:
		return compile(tree.Children[0], in)
	case ast.ASTMultiSelectList:
		return compileList(tree, in)
	case ast.ASTMultiSelectHash:
		return compileHash(tree, in)
	case ast.ASTProjection, ast.ASTFilterProjection, ast.ASTValueProjection:
		return compileProjection(tree, in)
	case ast.ASTFunctionExpression:
		return compileCall(tree, in)
	case ast.ASTPipe:
		return compilePipe(tree, in)
	case ast.ASTOrExpression, ast.ASTAndExpression, ast.ASTNotExpression, ast.ASTComparator:
		return compileOperator(tree, in)
	case ast.ASTExpRef:
		return nil, errors.New("&expression is valid only as an argument of map, sort_by, min_by or max_by")
	default:
		return nil, fmt.Errorf("unsupported syntax %s", tree.NodeType)
	}
}

func compileAll(trees []syntax, in input) (nodes []node, err error) {
	nodes = make([]node, len(trees))
	for i, tree := range trees {
		if nodes[i], err = compile(tree, in); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// constant returns the value of a literal.
func constant(tree syntax) (value.Value, bool) {
	if tree.NodeType != ast.ASTLiteral {
		return null, false
	}
	v, err := value.From(tree.Value)
	return v, err == nil
}

func compilePipe(tree syntax, in input) (node, error) {
	if len(steps(tree.Children[0])) == 0 { // @ | x must see variables not yet loaded
		right, err := compile(tree.Children[1], in)
		return right.lenient, err
	}
	left, err := compile(tree.Children[0], in)
	if err != nil {
		return nil, err
	}
	right, err := compile(tree.Children[1], onData)
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		v, err := left.lenient(s, current)
		if err != nil {
			return null, err
		}
		return right.lenient(s, v)
	}, err
}

func compileOperator(tree syntax, in input) (node, error) {
	operands, err := compileAll(tree.Children, in)
	if err != nil {
		return nil, err
	}
	switch tree.NodeType {
	case ast.ASTNotExpression:
		return not(operands[0]), nil
	case ast.ASTOrExpression:
		return or(operands[0], operands[1]), nil
	case ast.ASTAndExpression:
		return and(operands[0], operands[1]), nil
	default:
		return comparison(operands[0], operands[1], comparators[operator(tree)]), nil
	}
}

func truthy(v value.Value) bool {
	switch v.Kind() {
	case value.KindNumber:
		return true
	case value.KindString:
		return v.Str() != ""
	case value.KindArray:
		return len(v.Items()) > 0
	case value.KindObject:
		return len(v.Members()) > 0
	default:
		return v.Bool()
	}
}

func not(operand node) node {
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		v, err := operand.lenient(s, current)
		if err != nil {
			return null, err
		}
		return value.Bool(!truthy(v)), nil
	}
}

func or(left, right node) node {
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		if v, err := left.lenient(s, current); err != nil || truthy(v) {
			return v, err
		}
		return right.lenient(s, current)
	}
}

// and evaluates &&. Unlike ||, it returns the error of a missing key in its right
// operand.
func and(left, right node) node {
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		if v, err := left.lenient(s, current); err != nil || !truthy(v) {
			return v, err
		}
		return right(s, current)
	}
}

func comparison(left, right node, compare func(a, b value.Value) value.Value) node {
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		a, err := left.lenient(s, current)
		if err != nil {
			return null, err
		}
		b, err := right.lenient(s, current)
		if err != nil {
			return null, err
		}
		return compare(a, b), nil
	}
}

var comparators = map[string]func(a, b value.Value) value.Value{
	"==": func(a, b value.Value) value.Value { return value.Bool(value.Equal(a, b)) },
	"!=": func(a, b value.Value) value.Value { return value.Bool(!value.Equal(a, b)) },
	"<":  ordering(func(order int) bool { return order < 0 }),
	"<=": ordering(func(order int) bool { return order <= 0 }),
	">":  ordering(func(order int) bool { return order > 0 }),
	">=": ordering(func(order int) bool { return order >= 0 }),
}

func ordering(holds func(order int) bool) func(a, b value.Value) value.Value {
	return func(a, b value.Value) value.Value {
		if a.Kind() != value.KindNumber || b.Kind() != value.KindNumber {
			return null
		}
		return value.Bool(holds(order(a, b)))
	}
}

// order compares two strings or two numbers.
func order(a, b value.Value) int {
	if a.Kind() == value.KindString {
		return cmp.Compare(a.Str(), b.Str())
	}
	if x, y, whole := wholePair(a, b); whole {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a.Float(), b.Float())
}

func wholePair(a, b value.Value) (x, y int64, whole bool) {
	x, xWhole := a.Int()
	y, yWhole := b.Int()
	return x, y, xWhole && yWhole
}
