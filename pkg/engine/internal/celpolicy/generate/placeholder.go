package generate

import (
	"errors"
	"strings"
)

const opener, closer = "((", "))"

// piece is literal text, or the expression of a placeholder.
type piece struct {
	text       string
	expression bool
}

// split cuts text at its (( placeholders )). In literal text, \(( stands for ((.
func split(text string) (pieces []piece, _ error) {
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			pieces = append(pieces, piece{text: literal.String()})
			literal.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(text, opener)
		if kept, escaped := strings.CutSuffix(before, `\`); found && escaped {
			literal.WriteString(kept + opener)
			text = after
			continue
		}
		literal.WriteString(before)
		if flush(); !found {
			return pieces, nil
		}
		end := expressionEnd(after)
		if end < 0 {
			return nil, errors.New(`a (( has no matching )); write \(( for the characters themselves`)
		}
		pieces = append(pieces, piece{text: strings.TrimSpace(after[:end]), expression: true})
		text = after[end+len(closer):]
	}
}

// expressionEnd returns the position of the )) that follows a CEL expression, or -1.
func expressionEnd(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth >= 0 {
				continue
			}
			if strings.HasPrefix(text[i:], closer) {
				return i
			}
			return -1
		case '"', '\'':
			raw := i > 0 && (text[i-1] == 'r' || text[i-1] == 'R')
			i += stringLength(text[i:], raw) - 1
		}
	}
	return -1
}

// stringLength measures the CEL string that text starts with. One without an end takes it all.
func stringLength(text string, raw bool) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i + len(quote)
		}
		if text[i] == '\\' && !raw {
			i++
		}
	}
	return len(text)
}
