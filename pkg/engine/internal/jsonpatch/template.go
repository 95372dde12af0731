package jsonpatch

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Template is a patch with variables. Its structure is fixed when it is
// compiled, so a variable fills its own scalar and cannot reach beyond it.
type Template struct{ root node }

// Eval substitutes the variables, and returns a list for Decode.
func (t *Template) Eval(s *scope.Scope) (value.Value, error) { return t.root(s) }

// node computes a part of a template.
type node func(*scope.Scope) (value.Value, error)

// Compile compiles the text of a patchesJson6902: to a Template if it has
// variables, and otherwise to a Patch.
func Compile(b *build.Builder, text string, path *field.Path) (Patch, *Template) {
	src, err := parseSource(text)
	if err != nil {
		b.Invalid(path, "the JSON patch cannot be parsed: %v", err)
		return nil, nil
	}
	c := compiler{src, b, path}
	if src.isVariable(src.root) {
		return nil, &Template{c.operations(src.root.Str())}
	}
	patch, err := Decode(c.sample())
	if err != nil {
		b.Invalid(path, "%v", err)
		return nil, nil
	}
	if len(src.variables) == 0 {
		return patch, nil
	}
	operations := make([]node, len(patch))
	for i, item := range src.root.Items() {
		if src.isVariable(item) {
			operations[i] = c.operations(item.Str())
			continue
		}
		if b.Loops == 0 && src.hasVariable(item.At("path").Str()) {
			b.Invalid(path, "operation %d: variables in a path are allowed only inside a foreach", i)
		}
		for _, name := range []string{"op", "path", "from"} {
			delete(src.plain, item.At(name).Str()) // these are text, whatever they hold
		}
		operations[i] = c.value(item)
	}
	return nil, &Template{array(operations)}
}

type compiler struct {
	*source
	b    *build.Builder
	path *field.Path
}

// sample returns the operations with a valid stand-in wherever a variable would
// supply the op or a path. Decoding it finds the mistakes that would fail every
// request, whatever the variables hold.
func (c *compiler) sample() value.Value {
	if c.root.Kind() != value.KindArray {
		return c.root
	}
	items := make([]value.Value, len(c.root.Items()))
	for i, item := range c.root.Items() {
		if c.isVariable(item) {
			item = value.MustParse(`{"op": "remove", "path": "/"}`)
		}
		if c.hasVariable(item.At("op").Str()) {
			item = item.With("op", value.String("remove"))
		}
		for _, name := range []string{"path", "from"} {
			if strings.HasPrefix(item.At(name).Str(), c.marker) {
				item = item.With(name, value.String("/"))
			}
		}
		items[i] = item
	}
	return value.Array(items...)
}

func (c *compiler) template(text string) *template.Template {
	return c.b.Template(value.String(c.restorer.Replace(text)), "/mutate/patchesJson6902", c.path)
}

// operations compiles a variable that stands for the whole list or for one
// operation. The author has chosen to let the variable supply operations, so if
// its value is a string, that string is parsed as YAML.
func (c *compiler) operations(word string) node {
	return c.reparsed(word, func(text string) (value.Value, error) {
		v, _, err := parse(text)
		if err != nil {
			return v, fmt.Errorf("the JSON patch cannot be parsed: %w", err)
		}
		return v, nil
	})
}

func (c *compiler) value(v value.Value) node {
	switch {
	case !c.holdsVariable(v):
		return func(*scope.Scope) (value.Value, error) { return v, nil }
	case v.Kind() == value.KindArray:
		items := make([]node, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = c.value(item)
		}
		return array(items)
	case v.Kind() == value.KindObject:
		return c.object(v.Members())
	case c.isVariable(v):
		return c.scalar(v.Str(), parseScalarOrJSON)
	case c.plain[v.Str()]:
		return c.scalar(v.Str(), parseScalar)
	default:
		return c.text(v.Str())
	}
}

func (c *compiler) holdsVariable(v value.Value) bool {
	for _, item := range v.Items() {
		if c.holdsVariable(item) {
			return true
		}
	}
	for _, m := range v.Members() {
		if c.hasVariable(m.Key) || c.holdsVariable(m.Value) {
			return true
		}
	}
	return c.hasVariable(v.Str())
}

// scalar compiles a scalar that was written without quotes. As in YAML, its type
// depends on its text, which typed reads after substitution.
func (c *compiler) scalar(text string, typed func(string) value.Value) node {
	return c.reparsed(text, func(text string) (value.Value, error) { return typed(text), nil })
}

// reparsed compiles text with variables. If substituting them gives a string,
// the node returns what read makes of that string.
func (c *compiler) reparsed(text string, read func(string) (value.Value, error)) node {
	t := c.template(text)
	return func(s *scope.Scope) (value.Value, error) {
		v, err := t.Eval(s)
		if err != nil || v.Kind() != value.KindString {
			return v, err
		}
		if err := s.Spend(len(v.Str())); err != nil {
			return v, err
		}
		return read(v.Str())
	}
}

// text compiles a key or a quoted scalar, which is a string whatever its variables
// hold.
func (c *compiler) text(text string) node {
	if !c.hasVariable(text) {
		return c.value(value.String(text))
	}
	t := c.template(" " + text) // a variable on its own would keep its type
	return func(s *scope.Scope) (value.Value, error) {
		v, err := t.Eval(s)
		return value.String(strings.TrimPrefix(v.Str(), " ")), err
	}
}

func (c *compiler) object(members []value.Member) node {
	keys, values := make([]node, len(members)), make([]node, len(members))
	for i, m := range members {
		keys[i], values[i] = c.text(m.Key), c.value(m.Value)
	}
	return func(s *scope.Scope) (value.Value, error) {
		// Of two equal keys the last wins. Literal keys go last, so that a key from
		// a variable cannot replace one that the author wrote.
		out := make([]value.Member, len(keys))
		front, back := 0, len(out)
		for i := range keys {
			key, err := keys[i](s)
			if err != nil {
				return key, err
			}
			v, err := values[i](s)
			if err != nil {
				return v, err
			}
			if key.Str() == members[i].Key {
				back--
				out[back] = value.Member{Key: key.Str(), Value: v}
			} else {
				out[front] = value.Member{Key: key.Str(), Value: v}
				front++
			}
		}
		return value.Object(out...), nil
	}
}

func array(items []node) node {
	return func(s *scope.Scope) (_ value.Value, err error) {
		out := make([]value.Value, len(items))
		for i, item := range items {
			if out[i], err = item(s); err != nil {
				return value.Value{}, err
			}
		}
		return value.Array(out...), nil
	}
}
