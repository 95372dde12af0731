package engine

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// This file works out Rule.DecidedByTrigger. Objects are deleted on the strength
// of it, so it is true only for what is known to be safe.

// decidedByTrigger judges a classic rule. Of its uses, only those in the
// preconditions bear on whether it applies.
func decidedByTrigger(spec *kyvernov1.Spec, matcher *match.Rule, uses []build.Use, preconditions *field.Path) bool {
	hasConditions := spec.WebhookConfiguration != nil && len(spec.WebhookConfiguration.MatchConditions) > 0
	if hasConditions || spec.ApplyRules == kyvernov1.ApplyOne || !matcher.DecidedByObject() {
		return false
	}
	for _, use := range uses {
		if use.Field.String() != preconditions.String() {
			continue
		}
		// A nested variable can turn an expression into any other.
		expr, err := jmespath.Compile(use.Text)
		if err != nil || strings.Contains(use.Text, "{{") || expr.Volatile() {
			return false
		}
		for _, path := range use.Reads {
			if len(path) == 0 || path[0] != "request" || !writtenField(path[1:]) {
				return false
			}
		}
	}
	return true
}

// celDecidedByTrigger judges a GeneratingPolicy. One that follows updates is sent
// them even if it does not list them.
func celDecidedByTrigger(policy *common.Policy, followsUpdates bool) bool {
	for _, condition := range policy.CompiledConditions() {
		if condition.ReadsVariables || library.Volatile(condition) {
			return false
		}
		for _, path := range condition.Reads {
			if path[0] == "request" {
				path = path[1:]
			}
			if !writtenField(path) {
				return false
			}
		}
	}
	return policy.Match.DecidedByObject(followsUpdates)
}

// writtenField reports whether a path below a request stays within what a client
// writes in the object. The status and the rest of the metadata change without
// an update that a rule is sent, or between admission and storage.
func writtenField(path []string) bool {
	switch {
	case len(path) < 2 || path[0] != "object" || path[1] == "status":
		return false
	case path[1] == "metadata":
		written := []string{"name", "generateName", "namespace", "labels", "annotations", "ownerReferences"}
		return len(path) > 2 && slices.Contains(written, path[2])
	default:
		return true
	}
}
