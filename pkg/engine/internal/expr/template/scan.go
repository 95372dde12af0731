package template

import (
	"fmt"
	"strings"
)

// maxNesting bounds variables within variables, which keeps scanning linear.
// Real policies nest two or three deep.
const maxNesting = 16

var errNesting = fmt.Errorf("variables are nested more than %d deep", maxNesting)

// token is literal text, or a variable.
type token struct {
	text     string // of a variable, what stands between its braces
	variable bool
	inner    []token // the variable's text, scanned
}

// scan splits text into literals and variables, and removes escapes. Braces
// that form no variable are literal. No literal is empty or follows another.
func scan(text string) ([]token, error) {
	var out tokens
	done := 0
	for i := 0; ; {
		next := strings.Index(text[i:], "{{")
		if next < 0 {
			break
		}
		i += next
		v, end, err := scanVariable(text, i, 1)
		if err != nil {
			return nil, err
		}
		if end == 0 {
			i++
			continue
		}
		out.add(text[done:i], v)
		i, done = end, end
	}
	return out.finish(text[done:]), nil
}

// scanVariable reads the variable whose {{ is at start, and returns the offset
// after its }}, or 0 if the braces form none. Besides other variables it may
// hold single braces, one level deep.
func scanVariable(text string, start, depth int) (v token, end int, err error) {
	if depth > maxNesting {
		return token{}, 0, errNesting
	}
	var inner tokens
	done, inBraces := start+2, false
	for i := done; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "{{"):
			v, end, err = scanVariable(text, i, depth+1)
			if end == 0 {
				return token{}, 0, err
			}
			inner.add(text[done:i], v)
			i, done = end-1, end
		case text[i] == '{' && !inBraces, text[i] == '}' && inBraces:
			inBraces = !inBraces
		case strings.HasPrefix(text[i:], "}}"):
			return token{text: text[start+2 : i], variable: true, inner: inner.finish(text[done:i])}, i + 2, nil
		case text[i] == '{', text[i] == '}':
			return token{}, 0, nil
		}
	}
	return token{}, 0, nil
}

// tokens collects tokens, joining adjacent literals.
type tokens struct {
	list    []token
	literal []byte
}

// add appends a variable and the literal before it. If that ends in a backslash
// the variable's own braces are literal too, but those nested in it still count.
func (t *tokens) add(before string, v token) {
	before, escaped := strings.CutSuffix(before, `\`)
	t.push(token{text: before})
	if !escaped {
		t.push(v)
		return
	}
	t.push(token{text: "{{"})
	for _, inner := range v.inner {
		t.push(inner)
	}
	t.push(token{text: "}}"})
}

func (t *tokens) push(next token) {
	if !next.variable {
		t.literal = append(t.literal, next.text...)
		return
	}
	t.list = append(t.finish(""), next)
}

// finish appends a last literal, and returns the tokens.
func (t *tokens) finish(rest string) []token {
	if text := string(t.literal) + rest; text != "" {
		t.list = append(t.list, token{text: text})
		t.literal = t.literal[:0]
	}
	return t.list
}
