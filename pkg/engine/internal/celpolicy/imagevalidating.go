package celpolicy

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/images"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// compileImageValidating is the front end for ImageValidatingPolicy and its namespaced variant.
func compileImageValidating(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program) {
	spec := decodeSpec[policiesv1.ImageValidatingPolicySpec](b, policy)
	options := describePolicy(b, program, &spec.CommonSpec, spec.Evaluation, spec.FailurePolicy)
	enforce := compileActions(b, program, spec.ValidationActions)
	addWithVariants(b, program, spec, spec.Autogen.PodControllers, rewriteImageValidating, func(b *build.Builder, spec *policiesv1.ImageValidatingPolicySpec, v autogen.Variant) *policyRule {
		options.View = v.View
		rewriteMessages(spec.Validations, v)
		c, body := images.Compile(b, spec, options, program.Key.Namespace)
		rule := newRule("verify-images", model.VerifyImages, c)
		body.Exceptions = rule
		rule.Mutator, rule.Validator, rule.Action.Enforce = body, body, enforce
		return rule
	})
}

// rewriteImageValidating rewrites a variant's expressions as Kyverno's status shows them.
func rewriteImageValidating(spec *policiesv1.ImageValidatingPolicySpec, v autogen.Variant) {
	rewriteExpressions(&spec.CommonSpec, spec.Validations, v)
	for i := range spec.Images {
		spec.Images[i].Expression = v.Rewrite(spec.Images[i].Expression)
	}
}

// Exemptions implements images.Exceptions.
func (rule *policyRule) Exemptions(s *eval.State) (exemptions []images.Exemption, _ error) {
	applied, err := rule.covering(s, true)
	for _, exception := range applied {
		exemptions = append(exemptions, images.Exemption{Exception: exception, Images: codeOf(exception).images})
	}
	return exemptions, err
}
