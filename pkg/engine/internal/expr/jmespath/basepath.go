package jmespath

import ast "github.com/kyverno/go-jmespath"

// BasePath returns the path of the field whose value the expression gives, apart from a
// conversion or an offset that depends on the request alone. For add(a.b, `1`) that is
// a and b. It returns nil for any other expression, and for a nil one.
func (e *Expr) BasePath() []string {
	if e == nil {
		return nil
	}
	return basePath(e.tree)
}

func basePath(tree syntax) []string {
	if keys, rest := leadingKeys(steps(tree)); len(rest) == 0 {
		return keys
	}
	if tree.NodeType != ast.ASTFunctionExpression {
		return nil
	}
	switch function, arguments := name(tree), tree.Children; {
	case function == "to_number", function == "to_string":
		return basePath(arguments[0])
	case (function == "add" || function == "subtract") && dependsOnRequestAlone(arguments[1]):
		return basePath(arguments[0])
	case function == "add" && dependsOnRequestAlone(arguments[0]):
		return basePath(arguments[1])
	default:
		return nil
	}
}
