package jsonpatch

import (
	"fmt"
	"hash/fnv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// source is the parsed text of a patch. A {{ }} variable is not valid YAML
// everywhere, so each is replaced by a placeholder word before parsing.
type source struct {
	root value.Value
	// marker is the prefix of every placeholder.
	marker string
	// variables maps each placeholder to the {{ }} that it replaced.
	variables map[string]string
	// restorer turns the placeholders in a text back into variables.
	restorer *strings.Replacer
	// plain holds the scalars that were written without quotes.
	plain map[string]bool
}

func parseSource(text string) (_ *source, err error) {
	// The marker holds a hash of the text, so the text will not contain the marker
	// by chance.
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
		src.variables[word] = text[start:end]
		pairs = append(pairs, word, text[start:end])
		masked.WriteString(text[:start] + word)
		text = text[end:]
	}
	src.restorer = strings.NewReplacer(pairs...)
	src.root, src.plain, err = parse(masked.String() + text)
	return src, err
}

// maxBraces limits the depth of braces in a variable, which keeps the search
// linear. It is more than a template's variables may nest.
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
