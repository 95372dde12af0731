package model

import kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"

// Violation is one place at which an object fails a rule.
type Violation struct {
	// Field is a path in the object, such as spec.containers[0].image. It is the
	// rule's own expression if that is more than a field.
	Field string
	// Value is what was found there, mostly as JSON. It is empty if nothing was.
	Value string
	// Fix says what would satisfy the rule, if the rule implies that.
	Fix string
	// Exclusion is the entry of podSecurity that would overlook it, for a podSecurity rule.
	Exclusion *kyvernov1.PodSecurityStandard
}
