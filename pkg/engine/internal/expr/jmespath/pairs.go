package jmespath

import (
	"slices"

	ast "github.com/kyverno/go-jmespath"
)

// Paired is for an expression that ends in a filter and a projection, such as a[?b].c. It
// returns one that gives a pair for each item that passes the filter: the item, and what the
// projection makes of it. A default is left out. For any other expression, Paired returns nil.
func (e *Expr) Paired() *Expr {
	tree, found := paired(e.tree)
	if !found {
		return nil
	}
	eval, _ := compile(tree, onVariables) // Its parts have compiled before.
	return &Expr{text: e.text, tree: tree, depth: depthOf(tree), eval: eval}
}

func paired(tree syntax) (_ syntax, found bool) {
	tree.Children = slices.Clone(tree.Children)
	switch tree.NodeType {
	case ast.ASTOrExpression:
		return paired(tree.Children[0])
	case ast.ASTPipe:
		tree.Children[1], found = paired(tree.Children[1])
	case ast.ASTFilterProjection:
		projection := tree.Children[1]
		found = projection.NodeType != ast.ASTIdentity
		tree.Children[1] = syntax{NodeType: ast.ASTMultiSelectList, Children: []syntax{{NodeType: ast.ASTCurrentNode}, projection}}
	default:
	}
	return tree, found
}
