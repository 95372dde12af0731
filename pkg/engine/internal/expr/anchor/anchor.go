// Package anchor parses anchors: the marks around a key of a pattern or a patch,
// as in =(hostPath) or +(labels), that change how the key is applied.
package anchor

import "strings"

// Kind is the mark on a key.
type Kind uint8

// The marks.
const (
	None      Kind = iota // key
	Condition             // (key)
	Global                // <(key)
	Equality              // =(key)
	Negation              // X(key)
	Existence             // ^(key)
	Add                   // +(key)
)

// Parse splits a key into its mark and the name inside. A key without a mark
// is returned as it is.
func Parse(key string) (Kind, string) {
	text, closed := strings.CutSuffix(strings.TrimSpace(key), ")")
	if !closed {
		return None, key
	}
	mark, name, _ := strings.Cut(text, "(")
	if name == "" {
		return None, key
	}
	switch mark {
	case "":
		return Condition, name
	case "<":
		return Global, name
	case "=":
		return Equality, name
	case "X":
		return Negation, name
	case "^":
		return Existence, name
	case "+":
		return Add, name
	default:
		return None, key
	}
}
