package eval

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// WantsViolations reports whether a body that fails should call SetViolations. Only
// a rule's first failure counts, since a later one is that of the old object.
func (s *State) WantsViolations() bool { return s.Diagnosed && s.Violations == nil }

// SetViolations records where the object fails the current rule.
func (s *State) SetViolations(violations ...model.Violation) {
	s.Violations = append([]model.Violation{}, violations...)
}

// FieldOf returns the path of a part of the object, such as the element of a loop.
// It is empty for the object itself, and false for a value from elsewhere.
func (s *State) FieldOf(part value.Value) (string, bool) { return findPart(s.Matched(), part, "") }

func findPart(whole, part value.Value, path string) (string, bool) {
	if value.Equal(whole, part) {
		return path, true
	}
	for _, member := range whole.Members() {
		if found, ok := findPart(member.Value, part, value.FieldPath(path, member.Key)); ok {
			return found, true
		}
	}
	for i, item := range whole.Items() {
		if found, ok := findPart(item, part, fmt.Sprintf("%s[%d]", path, i)); ok {
			return found, true
		}
	}
	return "", false
}

// StoredField turns a path in the object as expressions see it into one in the object
// itself. They differ where a rule for Pods sees a controller's template.
func (s *State) StoredField(path string) string {
	keys := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })
	if s.view == nil || len(keys) < 2 {
		return path
	}
	for _, at := range [][]string{{"spec", "jobTemplate", "spec", "template"}, {"spec", "template"}} {
		template := s.Matched().At(at...)
		if !template.IsNull() && value.Equal(template.At(keys[:2]...), s.Shown().Matched().At(keys[:2]...)) {
			return strings.Join(at, ".") + "." + path
		}
	}
	return path
}
