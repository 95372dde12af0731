package engine

import (
	"strings"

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
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// compileMutating is the front end for MutatingPolicy and its namespaced variant.
func compileMutating(b *build.Builder, policy *unstructured.Unstructured, program *Program) {
	spec := decodeCELSpec[policiesv1.MutatingPolicySpec](b, policy)
	options := describeCEL(b, program, &spec.CommonSpec, spec.Evaluation.Evaluation, spec.FailurePolicy)
	options.VariablesInConditions = true
	checkMutating(b, spec)

	rewrite := func(spec *policiesv1.MutatingPolicySpec, v autogen.Variant) { celmutate.Rewrite(spec, v.Template) }
	addWithVariants(b, program, spec, spec.Autogen.PodControllers, rewrite, func(b *build.Builder, spec *policiesv1.MutatingPolicySpec, v autogen.Variant) *Rule {
		if celmutate.HasTargets(spec) {
			return nil
		}
		c, body := celmutate.CompileVariant(b, spec, options, v)
		rule := celRule("mutate", Mutate, c)
		rule.mutate, rule.skipOwn = body, ptr.Deref(spec.Evaluation.SkipBackgroundRequests, true)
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
			program.add(rule)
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

func compileMutatingExisting(b *build.Builder, spec *policiesv1.MutatingPolicySpec, options common.Options) *Rule {
	c := celmutate.Envs.Compile(b, &spec.CommonSpec, options)
	existing := celmutate.CompileExisting(c, spec)
	rule := celRule("mutate-existing", MutateExisting, c)
	rule.TriggerDigest = digest([]any{spec.MatchConstraints, spec.MatchConditions})
	rule.existing, rule.skipOwn = existing, ptr.Deref(spec.Evaluation.SkipBackgroundRequests, true)
	triggers := c.Policy.Match.ForTriggers()
	if existing.NeedsTrigger() {
		// An object that exists has not been deleted.
		rule.Backfill = triggers.Lists(admissionv1.Create) || triggers.Lists(admissionv1.Update)
		return rule
	}
	rule.Targets, rule.match = existing.Subscriptions(), existing.OrTrigger(triggers)
	rule.Backfill = len(rule.Targets) > 0
	return rule
}

// celPatch patches one target of a MutatingPolicy, unless an exception covers it.
func (r *run) celPatch(rule *Rule, target value.Value) (value.Value, eval.Outcome) {
	r.SetRequest(celmutate.Focus(r.Request, target))
	if outcome := r.celExcepted(rule); outcome.Status != eval.None {
		return target, outcome
	}
	return rule.existing.Patch(&r.State, 0, target)
}

// celMutationDenial words the errors of MutatingPolicies that block, or returns "" if none does.
func celMutationDenial(request *eval.Request, results []Result) string {
	var failures []string
	for i := range results {
		if r := &results[i]; r.Blocks && r.Rule.cel != nil {
			failures = append(failures, "Policy "+policyName(r, results)+": "+r.Verbatim())
		}
	}
	if failures == nil {
		return ""
	}
	return "Resource: " + request.Namespace + "/" + request.Name + ", Kind: " + request.Kind.Kind + ", Errors: [" + strings.Join(failures, " ") + "]"
}
