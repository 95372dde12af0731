package celpolicy

import (
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	celmutate "sluice.dev/sluice/pkg/engine/internal/celpolicy/mutate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// compileMutating is the front end for MutatingPolicy and its namespaced variant.
func compileMutating(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program) {
	spec := decodeSpec[policiesv1.MutatingPolicySpec](b, policy)
	options := describePolicy(b, program, &spec.CommonSpec, spec.Evaluation.Evaluation, spec.FailurePolicy)
	options.VariablesInConditions = true
	checkMutating(b, spec)

	rewrite := func(spec *policiesv1.MutatingPolicySpec, v autogen.Variant) { celmutate.Rewrite(spec, v.Template) }
	addWithVariants(b, program, spec, spec.Autogen.PodControllers, rewrite, func(b *build.Builder, spec *policiesv1.MutatingPolicySpec, v autogen.Variant) *policyRule {
		if celmutate.HasTargets(spec) {
			return nil
		}
		c, body := celmutate.CompileVariant(b, spec, options, v)
		rule := newRule("mutate", model.Mutate, c)
		rule.Mutator, rule.SkipOwn = body, ptr.Deref(spec.Evaluation.SkipBackgroundRequests, true)
		return rule
	})

	// Reinvocation is a setting of a whole webhook, and other policies may not bear it.
	program.Reinvoked = spec.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy
	program.OwnWebhook = program.OwnWebhook || program.Reinvoked

	enabled := spec.Evaluation.MutateExisting.Or(false)
	if !celmutate.HasTargets(spec) && len(b.Errors) > 0 {
		return // the second rule would only repeat the faults
	}
	// The fields for targets are checked even if they are not in use.
	if enabled || spec.TargetMatchConstraints != nil || len(spec.TargetMatchConditions) > 0 {
		if rule := compileMutatingExisting(b, spec, options); enabled {
			rule.addTo(program)
		} else {
			b.Warn("spec.evaluation.mutateExisting is not enabled, so the policy's targets are never mutated")
		}
	}
}

func checkMutating(b *build.Builder, spec *policiesv1.MutatingPolicySpec) {
	path, existing := field.NewPath("spec"), spec.Evaluation.MutateExisting.Or(false)
	build.OneOf(b, path.Child("reinvocationPolicy"), spec.ReinvocationPolicy, "Never", "IfNeeded")
	if !existing && !spec.Evaluation.Admission.Or(true) {
		b.Add(field.Forbidden(path.Child("evaluation"), "disabling both admission and mutateExisting evaluation modes is not allowed"))
	}
	if spec.Autogen.MutatingAdmissionPolicy.Or(false) {
		b.Warn("spec.autogen.mutatingAdmissionPolicy has no effect: Sluice evaluates the policy itself, and generates no MutatingAdmissionPolicy")
	}
}

func compileMutatingExisting(b *build.Builder, spec *policiesv1.MutatingPolicySpec, options common.Options) *policyRule {
	c := celmutate.Envs.Compile(b, &spec.CommonSpec, options)
	existing := celmutate.CompileExisting(c, spec)
	rule := newRule("mutate-existing", model.MutateExisting, c)
	rule.TriggerDigest = compiled.Digest([]any{spec.MatchConstraints, spec.MatchConditions})
	rule.Existing = exceptedTargets{existing, rule}
	rule.SkipOwn = ptr.Deref(spec.Evaluation.SkipBackgroundRequests, true)
	triggers := c.Policy.Match.ForTriggers()
	if existing.NeedsTrigger() {
		// An object that exists has not been deleted.
		rule.Backfill = triggers.Lists(admissionv1.Create) || triggers.Lists(admissionv1.Update)
		return rule
	}
	rule.Targets, rule.Match = existing.Subscriptions(), existing.OrTrigger(triggers)
	rule.Backfill = len(rule.Targets) > 0
	return rule
}

// exceptedTargets applies a MutatingPolicy's exceptions to each of its targets.
type exceptedTargets struct {
	*celmutate.Existing
	rule *policyRule
}

// Patch patches one target, unless an exception covers it.
func (e exceptedTargets) Patch(s *eval.State, entry int, target value.Value) (value.Value, eval.Outcome) {
	s.SetRequest(celmutate.Focus(s.Request, target))
	if outcome := e.rule.excepted(s); outcome.Status != eval.None {
		return target, outcome
	}
	return e.Existing.Patch(s, entry, target)
}
