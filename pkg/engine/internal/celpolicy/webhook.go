package celpolicy

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/pkg/engine/internal/validate"
)

// WebhookConditions returns the matchConditions for a webhook that serves a
// policy and its variants for Pod controllers, or nil unless the API server can
// evaluate them all.
func WebhookConditions(policies []*Policy) (all []registrationv1.MatchCondition) {
	for i, p := range policies {
		for j, condition := range p.Conditions {
			if i > 0 {
				condition.Name = fmt.Sprintf("autogen-%d-%d", i, j)
			}
			if len(policies) > 1 {
				// The newline ends a comment.
				condition.Expression = fmt.Sprintf("!(request.resource.resource in [%s]) || (%s\n)", p.resources(), condition.Expression)
			}
			if len(all) == validate.MaxMatchConditions || !serverAccepts(condition) ||
				slices.ContainsFunc(all, func(other registrationv1.MatchCondition) bool { return other.Name == condition.Name }) {
				return nil
			}
			all = append(all, condition)
		}
	}
	return all
}

func serverAccepts(condition registrationv1.MatchCondition) bool {
	return validate.EveryServerAccepts(condition.Expression, false) && len(validation.IsQualifiedName(condition.Name)) == 0
}

// resources lists those that the policy matches, as CEL strings.
func (p *Policy) resources() string {
	var quoted []string
	for _, subscription := range p.Match.Subscriptions() {
		quoted = append(quoted, "'"+subscription.Resource+"'")
	}
	return strings.Join(quoted, ", ")
}
