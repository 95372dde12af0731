package jmespath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	ast "github.com/kyverno/go-jmespath"
)

// The longest expressions that people write have about 1 KiB and nest 20 deep.
// Nested {{ }} can paste data into one, hence the generous length.
const (
	MaxLength = 1 << 20
	MaxDepth  = 512
	// maxOpeners bounds the recursion of the parser, which has no limit of its own.
	maxOpeners = 4096
)

type syntax = ast.ASTNode

var errMalformed = errors.New("SyntaxError: malformed expression")

func tooLong(limit int) error {
	return fmt.Errorf("the expression is longer than the limit of %d bytes", limit)
}

func tooDeep(limit int) error {
	return fmt.Errorf("the expression is nested deeper than the limit of %d levels", limit)
}

func depthOf(tree syntax) (depth int) {
	for _, child := range tree.Children {
		depth = max(depth, 1+depthOf(child))
	}
	return depth
}

func parse(text string) (tree syntax, err error) {
	if len(text) > MaxLength {
		return tree, tooLong(MaxLength)
	}
	if countOpeners(text) > maxOpeners {
		return tree, fmt.Errorf("the expression has more than the limit of %d brackets and operators", maxOpeners)
	}
	defer func() {
		// The library indexes past the end of its tables on some malformed input.
		if recover() != nil {
			err = errMalformed
		}
	}()
	if tree, err = ast.NewParser().Parse(text); err != nil {
		return tree, err
	}
	return tree, checkTree(tree, 0)
}

// countOpeners counts the characters outside quotes at which the parser may recurse.
func countOpeners(text string) (count int) {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == 0 && strings.IndexByte("'\"`", c) >= 0:
			quote = c
		case quote == 0 && strings.IndexByte("([{!&*", c) >= 0:
			count++
		case c == quote:
			quote = 0
		case c == '\\' && quote != 0 && (quote != '\'' || strings.HasPrefix(text[i+1:], "'")):
			i++
		}
	}
	return count
}

func checkTree(tree syntax, depth int) error {
	if depth > MaxDepth {
		return tooDeep(MaxDepth)
	}
	if tree.NodeType == ast.ASTEmpty { // how the parser reports a bad leading index
		return errMalformed
	}
	for _, child := range tree.Children {
		if err := checkTree(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// name returns the key of a field or pair, or the name of a function.
func name(tree syntax) string {
	text, _ := tree.Value.(string)
	return text
}

// operator returns the symbol of a comparison, whose token type is not exported.
func operator(tree syntax) string { return operators[fmt.Sprint(tree.Value)] }

var operators = map[string]string{"tEQ": "==", "tNE": "!=", "tLT": "<", "tLTE": "<=", "tGT": ">", "tGTE": ">="}

// steps lists what a.b[0].c applies in turn. It is empty for @.
func steps(tree syntax) []syntax {
	switch tree.NodeType {
	case ast.ASTIdentity, ast.ASTCurrentNode:
		return nil
	case ast.ASTSubexpression, ast.ASTIndexExpression:
		return append(steps(tree.Children[0]), steps(tree.Children[1])...)
	default:
		return []syntax{tree}
	}
}

// leadingKeys splits steps after the plain field selections at their start.
func leadingKeys(steps []syntax) (keys []string, rest []syntax) {
	for len(steps) > 0 && steps[0].NodeType == ast.ASTField {
		keys = append(keys, name(steps[0]))
		steps = steps[1:]
	}
	return keys, steps
}

// Tree returns the syntax tree of text, a node to a line.
func Tree(text string) (string, error) {
	tree, err := parse(text)
	if err != nil {
		return "", invalid(text, err)
	}
	var out strings.Builder
	writeTree(&out, tree, "")
	return out.String(), nil
}

func writeTree(out *strings.Builder, tree syntax, indent string) {
	out.WriteString(indent + strings.TrimPrefix(tree.NodeType.String(), "AST"))
	if detail := detail(tree); detail != "" {
		out.WriteString(" " + detail)
	}
	out.WriteByte('\n')
	for _, child := range tree.Children {
		writeTree(out, child, indent+"  ")
	}
}

func detail(tree syntax) string {
	switch tree.NodeType {
	case ast.ASTComparator:
		return operator(tree)
	case ast.ASTLiteral:
		v, _ := constant(tree)
		return v.String()
	case ast.ASTIndex:
		return fmt.Sprint(tree.Value)
	case ast.ASTSlice:
		var texts [3]string
		for i, bound := range sliceBounds(tree) {
			if bound != nil {
				texts[i] = strconv.Itoa(*bound)
			}
		}
		return strings.Join(texts[:], ":")
	default:
		return name(tree)
	}
}

// sliceBounds returns start, stop and step, each nil if it was left out.
func sliceBounds(tree syntax) []*int {
	bounds, _ := tree.Value.([]*int)
	return bounds
}
