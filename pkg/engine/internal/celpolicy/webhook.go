package celpolicy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/validate"
)

// serverEnv is what any API server that has matchConditions offers a webhook's.
// A later one knows more, but one condition that it refuses would cost the
// policy its webhook.
var serverEnv = cel.Lazy(func() cel.Dialect {
	return cel.Dialect{
		Inputs:  []cel.Input{cel.Object, cel.OldObject, cel.Request},
		Types:   []*apiservercel.DeclType{cel.RequestType(nil)},
		Release: version.MajorMinor(1, 29),
	}
})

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
	e := serverEnv().NewCompiler().Condition(condition.Expression)
	return e.Err == nil && e.Type.IsExactType(types.BoolType) && len(validation.IsQualifiedName(condition.Name)) == 0
}

// resources lists those that the policy matches, as CEL strings.
func (p *Policy) resources() string {
	var quoted []string
	for _, subscription := range p.Match.Subscriptions() {
		quoted = append(quoted, "'"+subscription.Resource+"'")
	}
	return strings.Join(quoted, ", ")
}
