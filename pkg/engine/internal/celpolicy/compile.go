package celpolicy

import (
	"encoding/json"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/policy/kinds"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
)

// decodeSpec decodes as much of a spec as it can.
func decodeSpec[S any](b *build.Builder, policy *unstructured.Unstructured) *S {
	path := field.NewPath("spec")
	raw, err := json.Marshal(policy.Object["spec"])
	if err != nil {
		b.Invalid(path, "%v", err)
		return new(S)
	}
	return new(build.Decode[S](b, raw, path))
}

// describePolicy fills in when a program is evaluated, and returns how to compile its rules.
func describePolicy(b *build.Builder, program *compiled.Program, spec *policiesv1.CommonSpec, e policiesv1.Evaluation, f registrationv1.FailurePolicyType) common.Options {
	path := field.NewPath("spec")
	build.OneOf(b, path.Child("failurePolicy"), f, registrationv1.Fail, registrationv1.Ignore)
	program.FailOpen = f == registrationv1.Ignore
	if webhook := spec.WebhookConfiguration; webhook != nil {
		submission.CheckTimeout(b, webhook.TimeoutSeconds, path.Child("webhookConfiguration", "timeoutSeconds"))
		program.TimeoutSeconds = ptr.Deref(webhook.TimeoutSeconds, 0)
	}
	front := kinds.Of(program.Key.Kind).FrontEnd
	program.JSON = e.Mode == policiesv1.ModeJSON && (front == kinds.Validating || front == kinds.ImageValidating)
	switch {
	case program.JSON && !b.Mocked:
		b.WarnAt(field.NewPath("spec", "evaluation", "mode"), "a policy in JSON mode is for the command line, and judges nothing in a cluster")
	case !program.JSON && e.Mode != "" && e.Mode != policiesv1.ModeKubernetes:
		b.Warn("spec.evaluation.mode has no effect: only a ValidatingPolicy or an ImageValidatingPolicy has another mode than Kubernetes, which is JSON")
	}
	if !program.JSON {
		program.Admission, program.Background = e.Admission.Or(true), e.Background.Or(true)
		program.MatchConstraints = spec.MatchConstraints
	}
	return common.Options{Namespaced: program.Key.Namespace != "", JSON: program.JSON}
}

// autogenConfig is a variant, as status shows it.
type autogenConfig[S any] struct {
	Spec    *S               `json:"spec"`
	Targets []autogen.Target `json:"targets"`
}

// addWithVariants adds the rule of a spec, and one for each of its variants for
// Pod controllers. compile is given a copy of the spec that has the variant's
// constraints, or the spec itself and no variant, and may give nil for no rule.
// rewrite edits such a copy into the form that status shows.
func addWithVariants[S any](b *build.Builder, program *compiled.Program, spec *S, pods policiesv1.PodControllers,
	rewrite func(spec *S, v autogen.Variant), compile func(b *build.Builder, spec *S, v autogen.Variant) *policyRule,
) {
	var policies []*common.Policy
	add := func(rule *policyRule) {
		rule.addTo(program)
		policies = append(policies, rule.policy)
	}
	if rule := compile(b, spec, autogen.Variant{}); rule != nil {
		add(rule)
	}
	if len(b.Errors) > 0 {
		return // the variants would only repeat the faults
	}
	configs := map[string]autogenConfig[S]{}
	for _, v := range autogen.Variants(program.MatchConstraints, pods.Controllers) {
		constraints := v.Constraints(program.MatchConstraints)
		// A variant has its original's warnings, so only its faults are kept.
		own := build.Builder{Mocked: b.Mocked}
		rule := compile(&own, withConstraints(spec, constraints), v)
		for _, fault := range own.Errors {
			fault.Detail += " (in " + v.Key + ", the copy for Pod controllers)"
			b.Add(fault)
		}
		if rule != nil {
			rule.Name = v.Prefix + rule.Name
			add(rule)
			shown := withConstraints(spec, constraints)
			rewrite(shown, v)
			configs[v.Key] = autogenConfig[S]{shown, v.Targets}
		}
	}
	status, _ := json.Marshal(struct { // it was decoded from JSON
		Configs map[string]autogenConfig[S] `json:"configs,omitempty"`
	}{configs})
	program.Status = map[string]any{"autogen": json.RawMessage(status), "generated": false}

	if constraints := program.MatchConstraints; constraints != nil {
		program.MatchConditions, program.OwnWebhook = common.WebhookConditions(policies)
		program.OwnWebhook = program.OwnWebhook || program.TimeoutSeconds > 0 ||
			ptr.Deref(constraints.MatchPolicy, "") == registrationv1.Exact
	}
}

// withConstraints returns a deep copy of a spec, with other matchConstraints.
// A spec was decoded from JSON, so none of the steps can fail.
func withConstraints[S any](spec *S, constraints *registrationv1.MatchResources) *S {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(spec)
	_ = json.Unmarshal(text, &fields)
	fields["matchConstraints"], _ = json.Marshal(constraints)
	text, _ = json.Marshal(fields)
	copied := new(S)
	_ = json.Unmarshal(text, copied)
	return copied
}
