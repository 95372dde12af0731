package generate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// A template is parsed when the policy is compiled, and placeholders are filled
// into the parsed tree. So nothing that they give is ever read as YAML or as CEL.

const interpolateNone, interpolateCEL = "none", "cel"

// node renders a part of a document.
type node func(a *cel.Activation, s *eval.State) (value.Value, error)

func constant(v value.Value) node {
	return func(*cel.Activation, *eval.State) (value.Value, error) { return v, nil }
}

// compileTemplate returns an entry for each document.
func compileTemplate(c *common.Compiler, in *policiesv1.Template, path *field.Path, outputs *Outputs) (entries []entry) {
	build.OneOf(c.Builder, path.Child("interpolate"), in.Interpolate, interpolateNone, interpolateCEL)
	t := templateCompiler{c, path.Child("value"), outputs}
	documents, err := parseDocuments(in.Value)
	if err != nil {
		c.Invalid(t.path, "%v", err)
	}
	for i, document := range documents {
		outputs.addKind(document.At("apiVersion").Str(), document.At("kind").Str())
		render, placeholder := constant(document), false
		if in.Interpolate == interpolateCEL {
			render, placeholder = t.compile(document), strings.HasPrefix(document.Str(), opener)
		}
		if document.Kind() != value.KindObject && !placeholder {
			c.Invalid(t.path, "document %d must be an object, not %s", i+1, document.Kind())
		}
		entries = append(entries, func(a *cel.Activation, g *generator) error {
			object, err := render(a, g.state)
			if err == nil {
				err = g.add(object, "")
			}
			if err != nil {
				return fmt.Errorf("%s, document %d: %w", path, i+1, err)
			}
			return nil
		})
	}
	return entries
}

// parseDocuments leaves out the empty ones.
func parseDocuments(text string) (documents []value.Value, _ error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for room := jsonpatch.MaxYAMLBytes; ; {
		raw, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(documents) == 0:
			return nil, errors.New("the template holds no object")
		case errors.Is(err, io.EOF):
			return documents, nil
		}
		var document value.Value
		if err == nil {
			document, err = jsonpatch.ParseYAML(string(raw))
		}
		if err != nil {
			return nil, fmt.Errorf("document %d is not YAML: %w", len(documents)+1, err)
		}
		if room -= document.Size(room); room < 0 {
			return nil, fmt.Errorf("the YAML expands to more than %d bytes", jsonpatch.MaxYAMLBytes)
		}
		if !document.IsNull() {
			documents = append(documents, document)
		}
	}
}

type templateCompiler struct {
	*common.Compiler
	path    *field.Path
	outputs *Outputs
}

func (t templateCompiler) compile(v value.Value) node {
	switch v.Kind() {
	case value.KindString:
		return t.compileText(v.Str())
	case value.KindArray:
		return t.compileArray(v.Items())
	case value.KindObject:
		return t.compileObject(v.Members())
	default:
		return constant(v)
	}
}

func (t templateCompiler) compileArray(items []value.Value) node {
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i] = t.compile(item)
	}
	return func(a *cel.Activation, s *eval.State) (_ value.Value, err error) {
		rendered := make([]value.Value, len(nodes))
		for i := 0; i < len(nodes) && err == nil; i++ {
			rendered[i], err = nodes[i](a, s)
		}
		return value.Array(rendered...), err
	}
}

func (t templateCompiler) compileObject(members []value.Member) node {
	keys, nodes := make([]value.Member, len(members)), make([]node, len(members))
	for i, m := range members {
		pieces, err := split(m.Key)
		if err != nil || slices.ContainsFunc(pieces, func(p piece) bool { return p.expression }) {
			t.Invalid(t.path, "the key %q has a placeholder, and only values can", m.Key)
		} else if len(pieces) > 0 {
			keys[i].Key = pieces[0].text
		}
		nodes[i] = t.compile(m.Value)
	}
	return func(a *cel.Activation, s *eval.State) (_ value.Value, err error) {
		rendered := slices.Clone(keys)
		for i := 0; i < len(nodes) && err == nil; i++ {
			rendered[i].Value, err = nodes[i](a, s)
		}
		return value.Object(rendered...), err
	}
}

// compileText compiles a string. A placeholder that is the whole string may give any value,
// and one within other text must give a scalar.
func (t templateCompiler) compileText(text string) node {
	pieces, err := split(text)
	if err != nil {
		t.Add(field.Invalid(t.path, text, err.Error()))
	}
	nodes := make([]node, len(pieces))
	for i, p := range pieces {
		if nodes[i] = constant(value.String(p.text)); p.expression {
			nodes[i] = t.compilePlaceholder(p.text)
		}
	}
	if len(nodes) == 1 {
		return nodes[0]
	}
	return func(a *cel.Activation, s *eval.State) (value.Value, error) {
		var joined strings.Builder
		for i, render := range nodes {
			v, err := render(a, s)
			if err != nil {
				return v, err
			}
			if kind := v.Kind(); kind != value.KindString && kind != value.KindNumber && kind != value.KindBool {
				return v, fmt.Errorf("(( %s )) is part of a string, so it must give a string, a number or a boolean, not %s", pieces[i].text, kind)
			}
			part := v.Text()
			if err := s.Spend(len(part)); err != nil {
				return v, err
			}
			joined.WriteString(part)
		}
		return value.String(joined.String()), nil
	}
}

func (t templateCompiler) compilePlaceholder(text string) node {
	t.outputs.scanExpression(text)
	expr := t.Expr(text, t.path)
	return func(a *cel.Activation, _ *eval.State) (v value.Value, _ error) {
		result, err := a.Eval(expr)
		if err == nil {
			v, err = cel.ToValue(result)
		}
		if err != nil {
			return v, fmt.Errorf("(( %s )): %w", text, err)
		}
		return v, nil
	}
}
