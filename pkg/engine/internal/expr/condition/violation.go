package condition

import (
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/model"
)

// fixes say how to make a condition false. The condition's value follows.
var fixes = map[string]string{
	"Equals": "use a value other than ", "Equal": "use a value other than ",
	"NotEquals": "set it to ", "NotEqual": "set it to ",
	"GreaterThan": "use at most ", "GreaterThanOrEquals": "use less than ",
	"LessThan": "use at least ", "LessThanOrEquals": "use more than ",
	"AnyIn": "use none of ", "In": "use none of ", "AllIn": "use a value outside ",
	"AnyNotIn": "use only ", "NotIn": "use only ", "AllNotIn": "use one of ",
}

// Violations describes the conditions that make a block hold, for a rule that denies
// then. Each Field is the expression of a condition's key, as written.
func (b *Block) Violations(s *scope.Scope) (violations []model.Violation) {
	for _, c := range b.conditions() {
		variables := c.key.template.Variables()
		if len(variables) != 1 {
			continue
		}
		if holds, _ := c.eval(s); !holds {
			continue
		}
		// Neither fails, since the condition was evaluated.
		key, _ := c.key.eval(s)
		val, _ := c.value.eval(s)
		violation := model.Violation{Field: strings.TrimSpace(variables[0].Text), Value: key.Readable()}
		// The requester can change the object, but not who asks or what a lookup finds.
		if slices.ContainsFunc(variables[0].Reads, readsObject) {
			violation.Fix = fixes[strings.TrimPrefix(c.name, "Duration")] + val.Readable()
		}
		violations = append(violations, violation)
	}
	return violations
}

func readsObject(path []string) bool {
	return len(path) > 0 && (path[0] == "element" || path[0] == "images") || len(path) > 1 && path[0] == "request" && path[1] == "object"
}
