package validate

import (
	"regexp"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/expr/pattern"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// locateMismatches records where a subject fails each of some alternative patterns.
func locateMismatches(s *eval.State, subject value.Value, patterns ...*pattern.Pattern) {
	root, inObject := s.FieldOf(subject)
	if !inObject {
		root = "element"
	}
	var violations []model.Violation
	for _, p := range patterns {
		if p.Match(subject).Outcome == pattern.NotApplicable {
			continue
		}
		violation := p.Violation(subject, root)
		if len(violations) > 0 && violation.Fix != "" {
			violation.Fix = "or " + violation.Fix
		}
		violations = append(violations, violation)
	}
	s.SetViolations(violations...)
}

// plainField matches an expression that is a field of the object or of an element, perhaps with a default.
var plainField = regexp.MustCompile(`^(request\.object|element)((?:\.[\w-]+|\."[^"]*"|\[[\d*]*\])+)(?:\s*\|\|[^|]*)?$`)

// locateDenial records the conditions that deny an object.
func locateDenial(s *eval.State, conditions *condition.Block) {
	violations := conditions.Violations(&s.Scope)
	for i := range violations {
		switch parts := plainField.FindStringSubmatch(violations[i].Field); {
		case parts == nil:
		case parts[1] != "element":
			violations[i].Field = s.StoredField(strings.TrimPrefix(parts[2], "."))
		default:
			if root, inObject := s.FieldOf(s.Subject); inObject && root != "" {
				violations[i].Field = root + parts[2]
			}
		}
	}
	s.SetViolations(violations...)
}
