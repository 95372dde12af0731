package pattern

import (
	"regexp"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// Violation says where a resource that fails the pattern does so, and what would satisfy
// it. root is the path of the resource in a larger object, or empty.
func (p *Pattern) Violation(resource value.Value, root string) model.Violation {
	t := &trace{path: []byte{'/'}, fields: map[int]string{1: root}}
	p.root.match(resource, t, len(t.path))
	return t.violation
}

// locates reports whether the trace is for Violation.
func (t *trace) locates() bool { return t != nil && t.fields != nil }

// advise completes the violation of the latest mismatch. found is null for a missing field.
func (t *trace) advise(found value.Value, fix string) {
	if !t.locates() {
		return
	}
	t.violation.Fix = fix
	if !found.IsNull() {
		t.violation.Value = found.Readable()
	}
}

// fixFor says how to satisfy a scalar pattern.
func fixFor(pattern value.Value) string {
	text := pattern.Str()
	switch {
	case pattern.IsNull():
		return "remove it"
	case text == "*", text == "?*":
		return "give it a value"
	case strings.HasPrefix(text, "!") && !strings.ContainsAny(text, "|&"):
		return "use a value that does not match " + value.String(text[1:]).Readable()
	case strings.ContainsAny(text, "*?|&!<>") || isRange.MatchString(text):
		return "use a value that matches " + pattern.Readable()
	default:
		return "set it to " + pattern.Readable()
	}
}

// isRange recognizes a range, such as 1-5 or 64Mi-1Gi.
var isRange = regexp.MustCompile(`^\d\w*-\d\w*$`)
