package jsonpatch

import (
	"fmt"
	"hash/fnv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// source is the text of a patch, parsed with a word in place of each {{ }}.
type source struct {
	root value.Value
	// marker begins each such word, and variables has the text that it replaced.
	marker    string
	variables map[string]string
	restorer  *strings.Replacer
	plain     map[string]bool
}

func parseSource(text string) (_ *source, err error) {
	// A text does not come to contain its own hash by chance.
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	src := &source{marker: fmt.Sprintf("var%x_", hash.Sum64()), variables: map[string]string{}}
	var (
		masked strings.Builder
		pairs  []string
	)
	for {
		start, end := nextVariable(text)
		if end == 0 {
			break
		}
		word := fmt.Sprintf("%s%d_", src.marker, len(src.variables))
		src.variables[word], pairs = text[start:end], append(pairs, word, text[start:end])
		masked.WriteString(text[:start] + word)
		text = text[end:]
	}
	src.restorer = strings.NewReplacer(pairs...)
	src.root, src.plain, err = parse(masked.String() + text)
	return src, err
}

// maxBraces is more than the variables of a template can nest, and keeps the search linear.
const maxBraces = 64

// nextVariable finds the first balanced {{ }}, with the backslash that may
// escape it. If there is none, end is 0.
func nextVariable(text string) (start, end int) {
	for ; start < len(text); start++ {
		if !strings.HasPrefix(text[start:], "{{") {
			continue
		}
		depth := 2
		for end = start + 2; end < len(text) && 1 < depth && depth < maxBraces; end++ {
			switch text[end] {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
		if depth == 1 && strings.HasPrefix(text[end:], "}") {
			return len(strings.TrimSuffix(text[:start], `\`)), end + 1
		}
	}
	return 0, 0
}

func (src *source) hasVariable(text string) bool { return strings.Contains(text, src.marker) }

// isVariable reports whether v is one variable, without quotes.
func (src *source) isVariable(v value.Value) bool {
	return src.plain[v.Str()] && src.variables[v.Str()] != ""
}
