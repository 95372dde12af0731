package template

import (
	"errors"
	"regexp"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// The errors do not quote the text, which may come from a Secret.
var (
	errUnquoted  = errors.New("text from the request is not a name or a number, so the nested variable must stand in quotes")
	errBackslash = errors.New("text from the request ends in a backslash, so it cannot stand in a literal")
)

// bareText matches text that is safe to insert outside quotes, because it cannot
// form an operator or a call.
var bareText = regexp.MustCompile(`^[\w.-]*$`)

// buildExpression puts the values of nested variables into the expression around
// them. Text from the request is escaped for its place, so that it cannot end a
// literal and go on as JMESPath.
func (v *variable) buildExpression(s *scope.Scope, rescans int) (string, error) {
	var built strings.Builder
	var open quotes
	for _, p := range v.nested {
		piece := p.literal
		if p.variable != nil {
			var err error
			if piece, err = v.nestedText(s, p.variable, open, rescans); err != nil {
				return "", err
			}
		}
		if err := s.Spend(len(piece)); err != nil {
			return "", err
		}
		built.WriteString(piece)
		open.read(piece)
	}
	return strings.TrimSpace(built.String()), nil
}

// nestedText computes a variable inside v's expression, where these quotes are open.
func (v *variable) nestedText(s *scope.Scope, inner *variable, open quotes, rescans int) (string, error) {
	reads := s.RequestReads()
	result, text, err := inner.insertion(s, rescans)
	if err != nil || s.RequestReads() == reads {
		return text, err
	}
	// The JSON of a list or a map has its own quotes around the text in it.
	if open.outer == 0 && result.Kind() != value.KindString {
		return text, nil
	}
	if text, err = open.escape(text); err != nil {
		return "", resolveError(v.current.text, v.at.path, err)
	}
	return text, nil
}

// quotes follows which JMESPath quotes are open at the end of the text read so far.
type quotes struct {
	// outer is a single quote, a double quote, a backtick, or 0 if none is open.
	outer byte
	// inString says that a string is open within a JSON literal.
	inString bool
}

func (q *quotes) read(text string) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case q.outer == 0:
			if c == '\'' || c == '"' || c == '`' {
				q.outer = c
			}
		case c == '\\':
			// In a raw string, a backslash escapes only a single quote.
			if q.outer != '\'' || strings.HasPrefix(text[i+1:], "'") {
				i++
			}
		case c == q.outer:
			*q = quotes{}
		case c == '"' && q.outer == '`':
			q.inString = !q.inString
		}
	}
}

// escape returns text as it must be written to stay within the open quotes.
func (q *quotes) escape(text string) (string, error) {
	if q.outer == '"' || q.inString {
		quoted := value.String(text).AppendJSON(nil)
		text = string(quoted[1 : len(quoted)-1])
	} else if q.outer != 0 && strings.HasSuffix(text, `\`) {
		return "", errBackslash
	}
	switch q.outer {
	case '\'':
		return strings.ReplaceAll(text, "'", `\'`), nil
	case '"', '`':
		return strings.ReplaceAll(text, "`", `\u0060`), nil
	}
	if !bareText.MatchString(text) {
		return "", errUnquoted
	}
	return text, nil
}
