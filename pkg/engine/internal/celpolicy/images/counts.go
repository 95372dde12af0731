package images

import (
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// readsCounts reports whether an expression may tell one signer of an image from several.
// Most only ask whether there is any. One cached signature answers that, with no call to the
// registry about the attestors who have not signed.
func readsCounts(text string) bool {
	// This parser expands no macros, so map and all remain calls.
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return true
	}
	parsed, faults := p.Parse(common.NewTextSource(text))
	if len(faults.GetErrors()) > 0 {
		return true
	}
	calls := ast.MatchDescendants(ast.NavigateAST(parsed), ast.FunctionMatcher("verifyImageSignatures"))
	for _, call := range calls {
		parent, found := call.Parent()
		if !found || !asksForAny(parent) && !mapsAndAsksForAny(parent, call) {
			return true
		}
	}
	return false
}

// asksForAny recognizes x > 0, x >= 1, x == 0 and x != 0.
func asksForAny(e ast.Expr) bool {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Greater, operators.Equals, operators.NotEquals:
		return call.Args()[1].AsLiteral() == types.Int(0)
	case operators.GreaterEquals:
		return call.Args()[1].AsLiteral() == types.Int(1)
	default:
		return false
	}
}

// mapsAndAsksForAny recognizes list.map(x, count).all(n, n > 0), where e is the call of map.
func mapsAndAsksForAny(e ast.NavigableExpr, count ast.Expr) bool {
	mapping := e.AsCall()
	parent, found := e.Parent()
	if !found || mapping.FunctionName() != operators.Map || len(mapping.Args()) != 2 || mapping.Args()[1].ID() != count.ID() {
		return false
	}
	all := parent.AsCall()
	if all.FunctionName() != operators.All || len(all.Args()) != 2 || all.Target().ID() != e.ID() {
		return false
	}
	variable, test := all.Args()[0].AsIdent(), all.Args()[1]
	return asksForAny(test) && test.AsCall().Args()[0].AsIdent() == variable
}
