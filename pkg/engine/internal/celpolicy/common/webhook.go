package common

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
)

// WebhookConditions returns the matchConditions for a webhook that serves a
// policy and its variants for Pod controllers, or nil unless the API server can
// evaluate them all.
//
// If only the oldest API server cannot, the policy still gets its own webhook.
// Replicas of two releases must agree on that during an upgrade, or else one of
// them would look for the policy at the wrong path and admit the request.
func WebhookConditions(policies []*Policy) (all []registrationv1.MatchCondition, ownWebhook bool) {
	for i, p := range policies {
		for j, condition := range p.Conditions {
			if i > 0 {
				condition.Name = fmt.Sprintf("autogen-%d-%d", i, j)
			}
			if len(policies) > 1 {
				// The newline ends a comment.
				condition.Expression = fmt.Sprintf("!(request.resource.resource in [%s]) || (%s\n)", p.resources(), condition.Expression)
			}
			if len(all) == validate.MaxMatchConditions || !newerServersAccept(condition) ||
				slices.ContainsFunc(all, func(other registrationv1.MatchCondition) bool { return other.Name == condition.Name }) {
				return nil, false
			}
			all = append(all, condition)
		}
	}
	for _, condition := range all {
		if !validate.EveryServerAccepts(condition.Expression, false) {
			return nil, true
		}
	}
	return all, len(all) > 0
}

func newerServersAccept(condition registrationv1.MatchCondition) bool {
	return validate.NewerServersAccept(condition.Expression, false) && len(validation.IsQualifiedName(condition.Name)) == 0
}

// resources lists those that the policy matches, as CEL strings.
func (p *Policy) resources() string {
	var quoted []string
	for _, subscription := range p.Match.Subscriptions() {
		quoted = append(quoted, "'"+subscription.Resource+"'")
	}
	return strings.Join(quoted, ", ")
}
