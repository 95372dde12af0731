package cel

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Uses reports whether the expression names an input or calls a function.
func (e *Expr) Uses(name string) bool {
	return slices.Contains(e.calls, name) || slices.ContainsFunc(e.Reads, func(path []string) bool { return path[0] == name })
}

// RequestReads returns the paths below the request that the expression may read.
// An empty one is all of it.
func (e *Expr) RequestReads() (paths [][]string) {
	for _, path := range e.Reads {
		switch path[0] {
		case Object.Name, OldObject.Name:
			paths = append(paths, path)
		case Request.Name:
			paths = append(paths, path[1:])
		}
	}
	return paths
}

// recordUses records the inputs that a checked expression reads and the functions
// that it calls.
func (e *Expr) recordUses(env *Env, checked *ast.AST) {
	root := ast.NavigateAST(checked)
	for _, node := range ast.MatchDescendants(root, ast.AllMatcher()) {
		switch {
		case node.Kind() == ast.CallKind && !slices.Contains(e.calls, node.AsCall().FunctionName()):
			e.calls = append(e.calls, node.AsCall().FunctionName())
		case node.Kind() == ast.IdentKind && node.AsIdent() == variablesName:
			e.ReadsVariables = true
		case node.Kind() == ast.IdentKind && env.find(node.AsIdent()) >= 0 && !isLocal(node):
			path, top := fieldsOf(node)
			e.Bare = e.Bare || top.ID() == root.ID()
			if !slices.ContainsFunc(e.Reads, func(known []string) bool { return slices.Equal(known, path) }) {
				e.Reads = append(e.Reads, path)
			}
		}
	}
}

// isLocal reports whether an identifier is the variable of a comprehension
// around it, which hides an input of that name.
func isLocal(ident ast.NavigableExpr) bool {
	name := ident.AsIdent()
	for node := ident; ; {
		parent, ok := node.Parent()
		if !ok {
			return false
		}
		if parent.Kind() == ast.ComprehensionKind {
			loop := parent.AsComprehension()
			inLoop := node.ID() == loop.LoopStep().ID() || node.ID() == loop.LoopCondition().ID()
			if inLoop && (name == loop.IterVar() || name == loop.IterVar2()) ||
				name == loop.AccuVar() && (inLoop || node.ID() == loop.Result().ID()) {
				return true
			}
		}
		node = parent
	}
}

// fieldsOf follows the constant field selections that start at an identifier, as
// in object.spec["replicas"]. It returns their path and the outermost selection.
func fieldsOf(node ast.NavigableExpr) ([]string, ast.NavigableExpr) {
	path := []string{node.AsIdent()}
	for {
		parent, ok := node.Parent()
		if !ok {
			return path, node
		}
		name, ok := selected(parent)
		if !ok {
			return path, node
		}
		path = append(path, name)
		node = parent
	}
}

func selected(e ast.Expr) (string, bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName(), true
	}
	if e.Kind() != ast.CallKind {
		return "", false
	}
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		name, ok := call.Args()[1].AsLiteral().(types.String)
		return string(name), ok
	default:
		return "", false
	}
}
