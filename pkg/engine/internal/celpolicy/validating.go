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
	enforce := compileActions(b, program, spec.ValidationActions)
	addWithVariants(b, program, spec, spec.Autogen.PodControllers, rewriteValidating, func(b *build.Builder, spec *policiesv1.ValidatingPolicySpec, v autogen.Variant) *policyRule {
		options.View = v.View
		rewriteMessages(spec.Validations, v)
		c, body := common.CompileValidating(b, spec, options)
		rule := newRule("validate", model.Validate, c)
		rule.Validator, rule.Action.Enforce = body, enforce
		return rule
	})
}

// compileActions applies validationActions to a program, and reports whether a violation denies the request.
func compileActions(b *build.Builder, program *compiled.Program, actions []registrationv1.ValidationAction) (enforce bool) {
	for i, action := range actions {
		build.OneOf(b, field.NewPath("spec", "validationActions").Index(i), action, registrationv1.Deny, registrationv1.Audit, registrationv1.Warn)
	}
	program.EmitWarning = slices.Contains(actions, registrationv1.Warn)
	return len(actions) == 0 || slices.Contains(actions, registrationv1.Deny)
}

// rewriteMessages has the fixed messages of a variant, if v is one, speak of the Pod template.
func rewriteMessages(validations []registrationv1.Validation, v autogen.Variant) {
	if v.View == nil {
		return
	}
	for i := range validations {
		validations[i].Message = v.Rewrite(validations[i].Message)
	}
}

// rewriteValidating rewrites a variant's expressions as Kyverno's status shows them.
func rewriteValidating(spec *policiesv1.ValidatingPolicySpec, v autogen.Variant) {
	rewriteExpressions(&spec.CommonSpec, spec.Validations, v)
}

func rewriteExpressions(spec *policiesv1.CommonSpec, validations []registrationv1.Validation, v autogen.Variant) {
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
	for i := range validations {
		validation := &validations[i]
		texts = append(texts, &validation.Expression, &validation.Message, &validation.MessageExpression)
	}
	for _, text := range texts {
		*text = v.Rewrite(*text)
	}
}
