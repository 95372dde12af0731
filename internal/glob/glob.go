// Package glob matches whole strings against the wildcards of policies: * is
// any run of characters, slashes included, and ? is exactly one. There are no
// escapes and no classes, so every pattern is valid.
package glob

import (
	"strings"
	"unicode/utf8"
)

// HasWildcard reports whether pattern matches anything but itself.
func HasWildcard(pattern string) bool {
	return strings.IndexByte(pattern, '*') >= 0 || strings.IndexByte(pattern, '?') >= 0
}

// Match reports whether pattern matches all of text. It does not allocate,
// and returns at the first difference before a star.
func Match(pattern, text string) bool {
	p, t := 0, 0
	star, resume := -1, 0 // the last star, and where its run ends so far
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			if p == len(pattern) {
				return true
			}
			star, resume = p, t
		case p < len(pattern) && pattern[p] == '?':
			p, t = p+1, t+runeLen(text[t:])
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case star >= 0:
			resume += runeLen(text[resume:])
			p, t = star, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// MatchAny reports whether one of the patterns matches text.
func MatchAny(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if Match(pattern, text) {
			return true
		}
	}
	return false
}

func runeLen(s string) int {
	_, n := utf8.DecodeRuneInString(s)
	return n
}
