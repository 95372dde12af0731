// Package clip shortens messages for the places that limit their length.
package clip

import "strings"

// Ellipsis ends a message that was shortened.
const Ellipsis = "..."

// After keeps the first n bytes of a longer message, and adds Ellipsis to them.
// It does not split a character.
func After(message string, n int) string {
	if len(message) <= n {
		return message
	}
	return strings.ToValidUTF8(message[:n], "") + Ellipsis
}

// Within is like After, but Ellipsis counts towards the limit.
func Within(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	return After(message, limit-len(Ellipsis))
}
