package template

import (
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// variable is one {{ }}. Its expression is compiled with the template, unless it
// is @ or holds other variables. deleting is the same expression with
// request.oldObject in place of request.object.
type variable struct {
	at                position
	shallow           bool // {{- }}: the result is never scanned
	nested            text // gives the expression, if that holds variables
	current, deleting expression
}

type expression struct {
	text     string
	compiled *jmespath.Expr
}

func (c *compiler) variable(tok token, at position) (*variable, error) {
	written, shallow := strings.CutPrefix(tok.text, "-")
	written = strings.TrimSpace(written)
	v := &variable{at: at, shallow: shallow, current: expression{text: written}}
	reads, err := c.expression(v, tok.inner)
	if err != nil {
		return nil, err
	}
	c.variables = append(c.variables, Variable{Text: written, Path: at.path, Reads: reads, compiled: v.current.compiled})
	return v, nil
}

// expression compiles what stands between v's braces, and returns what it may read.
func (c *compiler) expression(v *variable, tokens []token) (reads [][]string, err error) {
	inner, err := c.text(tokens, v.at)
	if err != nil {
		return nil, err
	}
	if v.shallow {
		inner[0].literal = inner[0].literal[1:]
	}
	if slices.ContainsFunc(inner, func(p part) bool { return p.variable != nil }) {
		v.nested = inner
		return nestedReads(inner), nil
	}
	if len(inner) > 0 {
		v.current.text = strings.TrimSpace(inner[0].literal)
	}
	v.deleting = v.current
	if v.current.text == "@" {
		return [][]string{{"request", "object"}}, nil
	}
	if v.current, err = v.compile(v.current.text); err != nil {
		return nil, err
	}
	v.deleting = v.current
	if old := forDeletion(v.current.text); old != v.current.text {
		v.deleting, err = v.compile(old)
	}
	return v.current.compiled.Reads(), err
}

func (v *variable) compile(text string) (expression, error) {
	compiled, err := jmespath.Compile(text)
	if err != nil {
		return expression{}, resolveError(text, v.at.path, err)
	}
	return expression{text, compiled}, nil
}

// Within returns an error if the variable's expression is known to be past a limit.
func (v Variable) Within(limits scope.ExpressionLimits) error {
	if v.compiled == nil {
		return nil
	}
	return v.compiled.Within(limits)
}

func forDeletion(text string) string {
	return strings.ReplaceAll(text, "request.object", "request.oldObject")
}

// resolve evaluates the expression. mayRescan says whether the result may be
// scanned for more variables. It may not if any part of it came from the request,
// even through a nested variable, which could have put the requester's text into a
// literal.
func (v *variable) resolve(s *scope.Scope, rescans int) (result value.Value, mayRescan bool, err error) {
	reads := s.RequestReads()
	e, err := v.choose(s, rescans)
	if err != nil {
		return value.Value{}, false, err
	}
	if e.compiled != nil {
		result, err = e.compiled.Eval(s)
	} else {
		result, err = subjectAt(s, v.at.keys)
	}
	s.Exposure.Note(e.text, result)
	if s.Trace != nil {
		s.Trace(e.text, result, err)
	}
	if err != nil {
		return value.Value{}, false, resolveError(e.text, v.at.path, err)
	}
	return result, e.compiled != nil && !v.shallow && s.RequestReads() == reads, nil
}

// choose returns the expression that applies to this evaluation.
func (v *variable) choose(s *scope.Scope, rescans int) (expression, error) {
	if v.nested == nil {
		if s.Deleting {
			return v.deleting, nil
		}
		return v.current, nil
	}
	text, err := v.buildExpression(s, rescans)
	if err != nil {
		return expression{}, err
	}
	if s.Deleting {
		text = forDeletion(text)
	}
	return v.compile(text)
}

// subjectAt is the value of {{ @ }}.
func subjectAt(s *scope.Scope, keys []string) (value.Value, error) {
	// The subject is request data. Looking up "request" counts as a read of the
	// request, so that the result is never scanned for variables.
	if _, _, err := s.Lookup("request"); err != nil {
		return value.Value{}, err
	}
	v := s.Subject
	if s.Draft != nil {
		v = s.Draft.Value()
	}
	for _, key := range keys {
		next, found := child(v, key)
		if !found {
			return value.Value{}, jmespath.MissingKey(key)
		}
		v = next
	}
	return v, nil
}

// child returns an object's member, or the item of an array that key numbers.
func child(v value.Value, key string) (value.Value, bool) {
	if v.Kind() != value.KindArray {
		return v.Get(key)
	}
	items := v.Items()
	i, err := strconv.Atoi(key)
	if err != nil || i < 0 || i >= len(items) {
		return value.Value{}, false
	}
	return items[i], true
}

// sample parses an expression that has nested variables, with a placeholder for each.
func (t text) sample() (*jmespath.Expr, error) {
	var sample string
	for _, p := range t {
		switch before := strings.TrimSpace(sample); {
		case p.variable == nil:
			sample += p.literal
		case strings.HasSuffix(before, "["), strings.HasSuffix(before, "`"):
			sample += jmespath.Placeholder
		default:
			sample += "_" + jmespath.Placeholder // A name cannot start with a digit.
		}
	}
	return jmespath.Compile(sample)
}

// nestedReads returns the paths that an expression with nested variables may read.
// If its sample cannot be parsed, the expression is assumed to read everything.
func nestedReads(t text) [][]string {
	compiled, err := t.sample()
	if err != nil {
		return [][]string{{}}
	}
	var reads [][]string
	for _, path := range compiled.Reads() {
		if i := slices.IndexFunc(path, func(key string) bool { return strings.Contains(key, jmespath.Placeholder) }); i >= 0 {
			path = path[:i:i]
		}
		reads = append(reads, path)
	}
	return reads
}
