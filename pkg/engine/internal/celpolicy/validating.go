package celpolicy

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/model"
)

// compileValidating is the front end for ValidatingPolicy and its namespaced variant.
func compileValidating(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program) {
	spec := decodeSpec[policiesv1.ValidatingPolicySpec](b, policy)
	options := describePolicy(b, program, &spec.CommonSpec, spec.Evaluation, spec.FailurePolicy)
	if spec.Autogen.ValidatingAdmissionPolicy.Or(false) {
		b.Warn("spec.autogen.validatingAdmissionPolicy has no effect: Sluice evaluates the policy itself, and generates no ValidatingAdmissionPolicy")
	}
	actions := spec.ValidationActions
	for i, action := range actions {
		build.OneOf(b, field.NewPath("spec", "validationActions").Index(i), action, registrationv1.Deny, registrationv1.Audit, registrationv1.Warn)
	}
	program.EmitWarning = slices.Contains(actions, registrationv1.Warn)
	addWithVariants(b, program, spec, spec.Autogen.PodControllers, rewriteValidating, func(b *build.Builder, spec *policiesv1.ValidatingPolicySpec, v autogen.Variant) *policyRule {
		options.View = v.View
		if v.View != nil {
			for i := range spec.Validations {
				spec.Validations[i].Message = v.Rewrite(spec.Validations[i].Message)
			}
		}
		c, body := common.CompileValidating(b, spec, options)
		rule := newRule("validate", model.Validate, c)
		rule.Validator = body
		rule.Action.Enforce = len(actions) == 0 || slices.Contains(actions, registrationv1.Deny)
		return rule
	})
}

// rewriteValidating rewrites a variant's expressions as Kyverno's status shows them.
func rewriteValidating(spec *policiesv1.ValidatingPolicySpec, v autogen.Variant) {
	var texts []*string
	for i := range spec.MatchConditions {
		texts = append(texts, &spec.MatchConditions[i].Expression)
	}
	for i := range spec.Variables {
		texts = append(texts, &spec.Variables[i].Expression)
	}
	for i := range spec.AuditAnnotations {
		texts = append(texts, &spec.AuditAnnotations[i].ValueExpression)
	}
	for i := range spec.Validations {
		validation := &spec.Validations[i]
		texts = append(texts, &validation.Expression, &validation.Message, &validation.MessageExpression)
	}
	for _, text := range texts {
		*text = v.Rewrite(*text)
	}
}
