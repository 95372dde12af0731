package value

import (
	"strings"
	"unsafe"
)

// ParsedSize estimates the most memory that parsing text can take, without parsing
// it. It counts commas and opening brackets, since every value except the first
// follows one of them.
func ParsedSize(text string, maxValues int) int {
	const (
		// With fewer brackets than this, the stack stays within about a megabyte.
		manyBrackets       = 2048
		stackBytesPerLevel = 512
	)
	brackets := strings.Count(text, "[") + strings.Count(text, "{")
	size := min(1+brackets+strings.Count(text, ","), maxValues) * int(unsafe.Sizeof(Member{}))
	if brackets > manyBrackets {
		size += min(nesting(text), MaxDocumentDepth) * stackBytesPerLevel
	}
	return size
}

// nesting returns the depth of a JSON text.
func nesting(text string) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
