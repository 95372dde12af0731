package jmespath

import (
	"slices"

	ast "github.com/kyverno/go-jmespath"

	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// Reads returns the field paths, from the root, of everything that the expression
// can read. They are sorted, and none is a prefix of another. An empty path is the
// whole root.
func (e *Expr) Reads() [][]string {
	paths := reads(e.tree)
	slices.SortFunc(paths, slices.Compare)
	var outermost [][]string
	for _, path := range paths {
		if len(outermost) == 0 || !hasPrefix(path, outermost[len(outermost)-1]) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// dependsOnRequestAlone reports whether an expression reads no other variable, and is not volatile.
func dependsOnRequestAlone(tree syntax) bool {
	isOther := func(path []string) bool { return len(path) == 0 || path[0] != scope.RequestVariable }
	return !volatile(tree) && !slices.ContainsFunc(reads(tree), isOther)
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// reads returns paths relative to the value that tree is applied to.
func reads(tree syntax) [][]string {
	keys, rest := leadingKeys(steps(tree))
	if len(rest) == 0 {
		return [][]string{keys}
	}
	paths := stepReads(rest[0]) // later steps see only this one's result
	if len(paths) == 0 && len(keys) > 0 {
		return [][]string{keys}
	}
	for i, path := range paths {
		paths[i] = slices.Concat(keys, path)
	}
	return paths
}

func stepReads(tree syntax) (paths [][]string) {
	switch tree.NodeType {
	case ast.ASTIndex, ast.ASTSlice:
		return [][]string{nil}
	case ast.ASTExpRef: // it is applied to the items of another argument
		return nil
	case ast.ASTPipe, ast.ASTProjection, ast.ASTFilterProjection, ast.ASTValueProjection:
		return reads(tree.Children[0])
	default:
		for _, child := range tree.Children {
			paths = append(paths, reads(child)...)
		}
		return paths
	}
}

// volatileFunctions may give another result for the same arguments, because they
// read the clock, the local time zone, random numbers or the DNS.
var volatileFunctions = []string{"time_now", "time_now_utc", "time_since", "time_parse", "random", "is_external_url"}

// Volatile reports whether the expression may give another result on the same variables.
func (e *Expr) Volatile() bool { return volatile(e.tree) }

func volatile(tree syntax) bool {
	if tree.NodeType == ast.ASTFunctionExpression && slices.Contains(volatileFunctions, name(tree)) {
		return true
	}
	return slices.ContainsFunc(tree.Children, volatile)
}
