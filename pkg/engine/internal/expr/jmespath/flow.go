package jmespath

import (
	"slices"
	"strings"

	ast "github.com/kyverno/go-jmespath"
)

// Placeholder stands for a nested {{ }} in an expression that is analyzed but never
// evaluated. It is a number, so that it also fits in an index and in a JSON literal.
const Placeholder = "736452819"

// Flow follows values through an expression, without evaluating it.
type Flow struct {
	// Variable returns the sources of a variable.
	Variable func(name string) Sources
	// Inserted are the sources of the text for which [Placeholder] stands.
	Inserted Sources
}

// Sources returns the sources of what e gives for an input. A nil e gives the input.
func (f Flow) Sources(e *Expr, input Sources) Sources {
	if e == nil {
		return input
	}
	return f.follow(e.tree, input)
}

func (f Flow) follow(tree syntax, input Sources) Sources {
	switch tree.NodeType {
	case ast.ASTIdentity, ast.ASTCurrentNode, ast.ASTIndex, ast.ASTSlice:
		return input
	case ast.ASTField:
		return f.field(input, name(tree))
	case ast.ASTLiteral:
		if v, _ := constant(tree); strings.Contains(v.Text(), Placeholder) {
			return f.Inserted
		}
		return nil
	case ast.ASTSubexpression, ast.ASTIndexExpression, ast.ASTPipe, ast.ASTProjection, ast.ASTFilterProjection:
		left := f.follow(tree.Children[0], input)
		return f.follow(tree.Children[1], left)
	case ast.ASTValueProjection:
		object := f.follow(tree.Children[0], input)
		return f.follow(tree.Children[1], f.field(object, AnyField))
	case ast.ASTKeyValPair:
		return f.follow(tree.Children[0], input).Under(name(tree))
	case ast.ASTAndExpression: // the left side is the result only if it is empty
		return f.follow(tree.Children[1], input)
	case ast.ASTComparator, ast.ASTNotExpression, ast.ASTExpRef:
		return nil
	case ast.ASTFunctionExpression:
		return f.call(name(tree), tree.Children, input)
	default:
		return f.union(tree.Children, input)
	}
}

func (f Flow) union(trees []syntax, input Sources) (all Sources) {
	for _, tree := range trees {
		all = all.add(f.follow(tree, input))
	}
	return all
}

// call takes a function's result to come from all its arguments, unless the function
// selects members or builds objects. Compile has checked the number of arguments.
func (f Flow) call(function string, arguments []syntax, input Sources) Sources {
	switch function {
	case "map":
		items := f.follow(arguments[1], input)
		return f.union(arguments[0].Children, items)
	case "values":
		return f.field(f.follow(arguments[0], input), AnyField)
	case "lookup":
		// The collection is an object, or else a list.
		collection := f.follow(arguments[0], input)
		return f.field(collection, keyOf(arguments[1])).Union(collection)
	case "items":
		collection := f.follow(arguments[0], input)
		values := f.field(collection, AnyField).Union(collection)
		return values.Under(keyOf(arguments[2])).Union(collection.Under(keyOf(arguments[1])))
	default:
		return f.union(arguments, input)
	}
}

// keyOf returns the name of the field that an argument gives.
func keyOf(argument syntax) string {
	if v, _ := constant(argument); v.Str() != "" {
		return v.Str()
	}
	return AnyField
}

// field returns the sources of a member of an object. The member's own name is always one
// of them, since a variable or a built field named cpu says as much as a stored field does.
func (f Flow) field(object Sources, key string) (selected Sources) {
	if strings.Contains(key, Placeholder) {
		key = AnyField
	}
	for _, source := range object {
		selected = selected.add(f.fieldOf(source, key))
	}
	named := func(source Source) bool { return source.member == nil && source.Path[2] == key }
	if slices.ContainsFunc(selected, named) {
		return selected
	}
	return Sources{{Path: [3]string{2: key}}}.add(selected)
}

func (f Flow) fieldOf(source Source, key string) Sources {
	switch m := source.member; {
	case m != nil:
		if m.key != key && m.key != AnyField && key != AnyField {
			return nil
		}
		source.member = m.inner
	case source.isRoot && key != AnyField:
		return f.Variable(key)
	default:
		source = Source{Path: [3]string{source.Path[1], source.Path[2], key}}
	}
	return Sources{source}
}
