package pattern

import (
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// scalar is a pattern that is not a map or a list.
type scalar struct {
	source value.Value
	// matchesTrue and matchesFalse are worked out once, since a pattern such as "false" is text.
	matchesTrue, matchesFalse bool
	alternatives              []alternative // of a string
}

func compileScalar(v value.Value) scalar {
	s := scalar{source: v}
	if v.Kind() == value.KindString {
		s.alternatives = parseAlternatives(v.Str())
	}
	s.matchesTrue, s.matchesFalse = s.compare(value.Bool(true)), s.compare(value.Bool(false))
	return s
}

func (s *scalar) match(v value.Value) bool {
	switch {
	case v.Kind() != value.KindBool:
		return s.compare(v)
	case v.Bool():
		return s.matchesTrue
	default:
		return s.matchesFalse
	}
}

func (s *scalar) compare(v value.Value) bool {
	if v.Kind().IsContainer() {
		return false
	}
	switch s.source.Kind() {
	case value.KindNull:
		return !v.Bool() && v.Float() == 0 && v.Str() == ""
	case value.KindBool:
		return value.Equal(s.source, v)
	case value.KindNumber:
		return matchNumber(s.source, v)
	}
	if text := s.source.Str(); v.Kind() == value.KindString && v.Str() == text || v.IsNull() && text == "" {
		return true
	}
	for _, terms := range s.alternatives {
		if terms.match(v) {
			return true
		}
	}
	return false
}

// IsLiteral reports whether a string pattern matches no text but itself.
func IsLiteral(text string) bool {
	t := parseTerm(text)
	return t.operator == equal && t.operand.measure == nil && !strings.ContainsAny(text, "*?|&") && text == strings.TrimSpace(text)
}

func matchNumber(number, v value.Value) bool {
	if v.Kind() != value.KindString {
		return value.Equal(number, v)
	}
	if want, whole := number.Int(); whole {
		got, err := strconv.ParseInt(v.Str(), 10, 64)
		return err == nil && got == want
	}
	got, err := strconv.ParseFloat(v.Str(), 64)
	return err == nil && got == number.Float()
}

// alternative is a part of a string pattern between bars. All its terms must match.
type alternative []term

func parseAlternatives(text string) []alternative {
	bars := strings.Count(text, "|")
	alternatives := make([]alternative, 0, bars+1)
	terms := make([]term, 0, bars+strings.Count(text, "&")+1)
	for part := range strings.SplitSeq(text, "|") {
		first := len(terms)
		for text := range strings.SplitSeq(part, "&") {
			terms = append(terms, parseTerm(strings.TrimSpace(text)))
		}
		alternatives = append(alternatives, terms[first:])
	}
	return alternatives
}

func (a alternative) match(v value.Value) bool {
	for i := range a {
		if !a[i].match(v) {
			return false
		}
	}
	return true
}

type operator uint8

const (
	equal operator = iota
	notEqual
	less
	lessOrEqual
	greater
	greaterOrEqual
	inside
	outside
)

// prefixes lists the longer spelling of an operator before the shorter.
var prefixes = [...]struct {
	text     string
	operator operator
}{{">=", greaterOrEqual}, {"<=", lessOrEqual}, {">", greater}, {"<", less}, {"!", notEqual}}

// term is one comparison.
type term struct {
	operator operator
	operand  operand // or the lower end of a range
	upper    operand
}

func parseTerm(text string) term {
	if len(text) > 1 {
		for _, prefix := range prefixes {
			if rest, found := strings.CutPrefix(text, prefix.text); found {
				return term{operator: prefix.operator, operand: parseOperand(strings.TrimSpace(rest))}
			}
		}
	}
	if t, isRange := parseRange(text); isRange {
		return t
	}
	return term{operator: equal, operand: parseOperand(text)}
}

// parseRange reads a-b or a!-b.
func parseRange(text string) (term, bool) {
	n := rangeEndLen(text)
	rest, negated := strings.CutPrefix(text[n:], "!")
	upper, dashed := strings.CutPrefix(rest, "-")
	if n == 0 || !dashed || upper == "" || rangeEndLen(upper) != len(upper) {
		return term{}, false
	}
	t := term{operator: inside, operand: parseOperand(text[:n]), upper: parseOperand(upper)}
	if negated {
		t.operator = outside
	}
	return t, true
}

// rangeEndLen measures the sign, digits, fraction and unit that text starts
// with. It is zero if there are no digits.
func rangeEndLen(text string) int {
	unsigned := trimSign(text)
	rest := trimDigits(unsigned)
	if len(rest) == len(unsigned) {
		return 0
	}
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		rest = trimDigits(rest[1:])
	}
	return len(text) - len(strings.TrimLeftFunc(rest, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	}))
}

func (t *term) match(v value.Value) bool {
	switch t.operator {
	case inside:
		return t.operand.test(v, greaterOrEqual) && t.upper.test(v, lessOrEqual)
	case outside:
		return t.operand.test(v, less) || t.upper.test(v, greater)
	default:
		return t.operand.test(v, t.operator)
	}
}

// InRange reports whether text is a range of the form a-b, and if so whether v
// lies within it, ends included.
func InRange(v value.Value, text string) (in, isRange bool) {
	t, isRange := parseRange(text)
	if !isRange || t.operator != inside {
		return false, false
	}
	return t.match(v), true
}
