// Package template substitutes the {{ }} variables and $( ) references of a policy.
//
// Text is scanned once, when it is compiled. What a variable inserts is scanned
// on its own, never together with its surroundings, and only if it does not
// come from the request: so request data cannot open or close a variable.
package template

import (
	"fmt"
	"slices"
	"strconv"

	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Template is a JSON value with variables in its strings and keys. It is
// immutable, and safe for concurrent use. A nil Template stands for null.
type Template struct {
	root      node
	variables []Variable
}

// Variable describes one {{ }} of a template.
type Variable struct {
	// Text is the expression as written, without its braces.
	Text string
	// Path is the position of the string that holds it.
	Path string
	// Reads lists the paths from the root that the expression may read; an empty
	// path is everything. A path ends where a nested variable would continue it.
	// While deleting, request.object stands for request.oldObject.
	Reads [][]string

	compiled *jmespath.Expr
}

// Compile finds the variables in the strings and keys of v. Errors give
// positions below path, which is empty or starts with a slash.
//
// {{ @ }} reads the scope's Subject at the variable's position within v, with
// anchors stripped from the keys.
func Compile(v value.Value, path string) (*Template, error) {
	var c compiler
	root, err := c.value(v, position{path: path})
	if err != nil {
		return nil, err
	}
	return &Template{root: root, variables: c.variables}, nil
}

// Static returns the template's value, with escapes removed, if it has no variables.
func (t *Template) Static() (value.Value, bool) {
	if t == nil {
		return value.Value{}, true
	}
	return t.root.constant, t.root.dynamic == nil
}

// Eval substitutes the variables. The result shares the parts that have none.
// A string that is exactly one variable takes that variable's type.
func (t *Template) Eval(s *scope.Scope) (value.Value, error) {
	if t == nil {
		return value.Value{}, nil
	}
	return t.root.eval(s, 0)
}

// Variables lists the variables, nested ones included. The caller must not
// change the result.
func (t *Template) Variables() []Variable {
	if t == nil {
		return nil
	}
	return t.variables
}

// node is a part of a template: a constant, unless dynamic is set.
type node struct {
	constant value.Value
	dynamic  evaluator
}

// evaluator computes a node. A variable's value may hold variables in turn, and
// rescans counts how many such rounds led to this node.
type evaluator interface {
	eval(s *scope.Scope, rescans int) (value.Value, error)
}

func (n *node) eval(s *scope.Scope, rescans int) (value.Value, error) {
	if n.dynamic == nil {
		return n.constant, nil
	}
	return n.dynamic.eval(s, rescans)
}

// position is where a string stands in a template.
type position struct {
	path string   // for errors
	keys []string // for {{ @ }}: from the template's root, without anchors
}

func (p position) child(key string) position {
	return position{path: p.path + "/" + key, keys: append(slices.Clip(p.keys), stripAnchor(key))}
}

type compiler struct {
	variables []Variable
}

func (c *compiler) value(v value.Value, at position) (node, error) {
	switch v.Kind() {
	case value.KindString:
		return c.string(v.Str(), at)
	case value.KindArray:
		return c.array(v.Items(), at)
	case value.KindObject:
		return c.object(v.Members(), at)
	default:
		return node{constant: v}, nil
	}
}

func (c *compiler) array(items []value.Value, at position) (n node, err error) {
	before := len(c.variables)
	a := make(array, len(items))
	for i, item := range items {
		if a[i], err = c.value(item, at.child(strconv.Itoa(i))); err != nil {
			return node{}, err
		}
	}
	return c.fold(a, before)
}

func (c *compiler) object(members []value.Member, at position) (n node, err error) {
	before := len(c.variables)
	o := &object{path: at.path, members: make([]member, len(members))}
	for i, m := range members {
		o.members[i].written = m.Key
		if o.members[i].key, err = c.string(m.Key, at); err != nil {
			return node{}, err
		}
		if o.members[i].value, err = c.value(m.Value, at.child(m.Key)); err != nil {
			return node{}, err
		}
	}
	return c.fold(o, before)
}

// fold turns a container into a constant if compiling it found no variable.
func (c *compiler) fold(container evaluator, variablesBefore int) (node, error) {
	if len(c.variables) > variablesBefore {
		return node{dynamic: container}, nil
	}
	v, err := container.eval(nil, 0)
	return node{constant: v}, err
}

type array []node

func (a array) eval(s *scope.Scope, rescans int) (v value.Value, err error) {
	items := make([]value.Value, len(a))
	for i := range a {
		if items[i], err = a[i].eval(s, rescans); err != nil {
			return value.Value{}, err
		}
	}
	return value.Array(items...), nil
}

type object struct {
	path    string
	members []member
}

type member struct {
	written    string
	key, value node
}

func (o *object) eval(s *scope.Scope, rescans int) (value.Value, error) {
	members := make([]value.Member, len(o.members))
	for i := range o.members {
		m := &o.members[i]
		key, err := m.key.eval(s, rescans)
		switch {
		case err != nil:
			return value.Value{}, err
		case key.IsNull():
			members[i].Key = m.written
		case key.Kind() == value.KindString:
			members[i].Key = key.Str()
		default:
			return value.Value{}, resolveError(m.written, o.path, fmt.Errorf("a key must be a string, got %s", key.Kind()))
		}
		if members[i].Value, err = m.value.eval(s, rescans); err != nil {
			return value.Value{}, err
		}
	}
	return value.Object(members...), nil
}

func resolveError(expression, path string, reason error) error {
	return fmt.Errorf("failed to resolve %s at path %s: %w", expression, path, reason)
}

// stripAnchor returns the field that a key such as +(name) stands for.
func stripAnchor(key string) string {
	_, name := anchor.Parse(key)
	return name
}
