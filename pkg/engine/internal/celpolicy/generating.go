package celpolicy

import (
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	celgenerate "sluice.dev/sluice/pkg/engine/internal/celpolicy/generate"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/model"
)

// compileGenerating is the front end for GeneratingPolicy and its namespaced variant.
func compileGenerating(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program) {
	spec := decodeSpec[policiesv1.GeneratingPolicySpec](b, policy)
	evaluation := spec.Evaluation
	options := describePolicy(b, program, &spec.CommonSpec, policiesv1.Evaluation{Admission: evaluation.Admission}, registrationv1.Ignore)
	program.Background = false
	c := celgenerate.Envs.Compile(b, &spec.CommonSpec, options)
	body, outputs := celgenerate.Compile(c, spec)

	rule := newRule("generate", model.Generate, c)
	rule.TriggerDigest = compiled.Digest([]any{spec.MatchConstraints, spec.MatchConditions})
	rule.Generator, rule.Generates, rule.Copies = body, outputs.Kinds, outputs.Copies
	rule.SkipOwn = ptr.Deref(evaluation.SkipBackgroundRequests, true)
	rule.Synchronize, rule.Backfill = evaluation.Synchronize.Or(false), evaluation.GenerateExisting.Or(false)
	rule.Orphan, rule.ServerSideApply = evaluation.OrphanDownstreamOnPolicyDelete.Or(false), spec.UseServerSideApply
	// There is no Identity: what an edit no longer renders is pruned, whatever its kind or name.
	rule.Digest = compiled.Digest([]any{spec.MatchConstraints, spec.MatchConditions}) + compiled.DigestSeparator + compiled.Digest(spec)

	// A trigger can leave by a request that the policy does not list.
	if listed := c.Policy.Match.ForTriggers(); rule.Synchronize && (listed.Lists(admissionv1.Create) || listed.Lists(admissionv1.Update)) {
		followed := listed.Widen(admissionv1.Update, admissionv1.Delete)
		rule.Listed, rule.Match, rule.Subscriptions = listed, followed, followed.Subscriptions()
		rule.FollowsTrigger = !rule.OnDelete
	}
	rule.DecidedByTrigger = decidedByTrigger(c.Policy, rule.Listed != nil)
	rule.addTo(program)
}

// decidedByTrigger computes Rule.DecidedByTrigger. Objects are deleted because of it, so it
// is true only for what is known to be safe. A policy that follows updates is sent them
// even if it does not list them.
func decidedByTrigger(policy *common.Policy, followsUpdates bool) bool {
	for _, condition := range policy.CompiledConditions() {
		if condition.ReadsVariables || library.Volatile(condition) {
			return false
		}
		for _, path := range condition.Reads {
			if path[0] == "request" {
				path = path[1:]
			}
			if !compiled.WrittenField(path) {
				return false
			}
		}
	}
	return policy.Match.DecidedByObject(followsUpdates)
}
