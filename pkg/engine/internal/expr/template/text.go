package template

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxRescans limits how often the value of a variable is scanned for further
// variables, so that a cycle of variables ends.
const maxRescans = 10

var errRescans = fmt.Errorf("inserted text still holds variables after %d rounds", maxRescans)

func (c *compiler) string(s string, at position) (node, error) {
	if !strings.Contains(s, "{{") {
		return node{constant: value.String(s)}, nil
	}
	t, err := c.scanText(s, at)
	switch {
	case err != nil:
		return node{}, err
	case len(t) > 1:
		return node{dynamic: t}, nil
	case t[0].variable != nil:
		return node{dynamic: t[0].variable}, nil
	default:
		return node{constant: value.String(t[0].literal)}, nil
	}
}

func (c *compiler) scanText(s string, at position) (text, error) {
	tokens, err := scan(s)
	if err != nil {
		return nil, fmt.Errorf("invalid text at path %s: %w", at.path, err)
	}
	return c.text(tokens, at)
}

func (c *compiler) text(tokens []token, at position) (t text, err error) {
	t = make(text, len(tokens))
	for i, tok := range tokens {
		if !tok.variable {
			t[i].literal = tok.text
		} else if t[i].variable, err = c.variable(tok, at); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// text is a string with variables inside it.
type text []part

// part is a variable, or else a literal.
type part struct {
	literal  string
	variable *variable
}

func (t text) eval(s *scope.Scope, rescans int) (value.Value, error) {
	var few [8]string
	pieces, size := few[:0], 0
	for _, p := range t {
		piece := p.literal
		if p.variable != nil {
			var err error
			if _, piece, err = p.variable.insertion(s, rescans); err != nil {
				return value.Value{}, err
			}
		}
		pieces = append(pieces, piece)
		size += len(piece)
	}
	if err := s.Spend(size); err != nil {
		return value.Value{}, err
	}
	return value.String(strings.Join(pieces, "")), nil
}

// Text returns v as it is inserted into other text, and charges s for encoding it.
func Text(s *scope.Scope, v value.Value) (string, error) {
	if v.Kind().IsContainer() {
		if err := s.Spend(v.Size(s.Remaining())); err != nil {
			return "", err
		}
	}
	return v.Text(), nil
}

// insertion computes a variable that stands inside other text. It returns the
// variable's value, and the text to insert for it.
func (v *variable) insertion(s *scope.Scope, rescans int) (result value.Value, inserted string, err error) {
	result, mayRescan, err := v.resolve(s, rescans)
	if err != nil {
		return result, "", err
	}
	inserted, err = Text(s, result)
	if err != nil || !mayRescan || !strings.Contains(inserted, "{{") {
		return result, inserted, err
	}
	if err := v.chargeRescan(s, result, rescans); err != nil {
		return result, "", err
	}
	t, err := new(compiler).scanText(inserted, v.at)
	if err != nil {
		return result, "", err
	}
	result, err = t.eval(s, rescans+1)
	return result, result.Str(), err
}

// eval computes a variable that is a whole string.
func (v *variable) eval(s *scope.Scope, rescans int) (value.Value, error) {
	result, mayRescan, err := v.resolve(s, rescans)
	if err != nil || !mayRescan || result.Kind() == value.KindString {
		return result, err
	}
	if found, err := hasBraces(s, result); err != nil || !found {
		return result, err
	}
	if err := v.chargeRescan(s, result, rescans); err != nil {
		return value.Value{}, err
	}
	n, err := new(compiler).value(result, v.at)
	if err != nil {
		return value.Value{}, err
	}
	return n.eval(s, rescans+1)
}

// chargeRescan checks the limit on rescans and the byte budget, before the value
// of v is itself compiled as a template.
func (v *variable) chargeRescan(s *scope.Scope, result value.Value, rescans int) error {
	if rescans == maxRescans {
		return resolveError(v.current.text, v.at.path, errRescans)
	}
	return s.Spend(result.Size(s.Remaining()))
}

// hasBraces reports whether a string or key in v contains {{.
func hasBraces(s *scope.Scope, v value.Value) (bool, error) {
	for _, item := range v.Items() {
		if found, err := hasBraces(s, item); found || err != nil {
			return found, err
		}
	}
	for _, m := range v.Members() {
		if strings.Contains(m.Key, "{{") {
			return true, nil
		}
		if found, err := hasBraces(s, m.Value); found || err != nil {
			return found, err
		}
	}
	return strings.Contains(v.Str(), "{{"), s.Step()
}
