package engine

import (
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	celgenerate "sluice.dev/sluice/pkg/engine/internal/celpolicy/generate"
)

// compileGenerating is the front end for GeneratingPolicy and its namespaced variant.
func compileGenerating(b *build.Builder, policy *unstructured.Unstructured, program *Program) {
	spec := decodeCELSpec[policiesv1.GeneratingPolicySpec](b, policy)
	evaluation := spec.Evaluation
	options := describeCEL(b, program, &spec.CommonSpec, policiesv1.Evaluation{Admission: evaluation.Admission}, registrationv1.Ignore)
	program.Background = false
	c := celgenerate.Envs.Compile(b, &spec.CommonSpec, options)
	body, outputs := celgenerate.Compile(c, spec)

	rule := celRule("generate", Generate, c)
	rule.TriggerDigest = digest([]any{spec.MatchConstraints, spec.MatchConditions})
	rule.generate, rule.Generates, rule.Copies = body, outputs.Kinds, outputs.Copies
	rule.skipOwn = ptr.Deref(evaluation.SkipBackgroundRequests, true)
	rule.Synchronize, rule.Backfill = evaluation.Synchronize.Or(false), evaluation.GenerateExisting.Or(false)
	rule.Orphan, rule.ServerSideApply = evaluation.OrphanDownstreamOnPolicyDelete.Or(false), spec.UseServerSideApply
	// There is no Identity: what an edit no longer renders is pruned, whatever its kind or name.
	rule.Digest = digest([]any{spec.MatchConstraints, spec.MatchConditions}) + digestSeparator + digest(spec)

	// A trigger can leave by a request that the policy does not list.
	if listed := c.Policy.Match.ForTriggers(); rule.Synchronize && (listed.Lists(admissionv1.Create) || listed.Lists(admissionv1.Update)) {
		followed := listed.Widen(admissionv1.Update, admissionv1.Delete)
		rule.listed, rule.match, rule.Subscriptions = listed, followed, followed.Subscriptions()
		rule.FollowsTrigger = !rule.onDelete
	}
	rule.DecidedByTrigger = celDecidedByTrigger(c.Policy, rule.listed != nil)
	program.add(rule)
}

// digestSeparator ends the part of a Digest that covers which triggers are matched.
const digestSeparator = "-"

// MatchEdited reports whether an edit has changed which triggers the rule
// selects, since it had that Digest. Only a GeneratingPolicy can tell.
func (r *Rule) MatchEdited(since string) bool {
	before, _, known := strings.Cut(since, digestSeparator)
	return known && !strings.HasPrefix(r.Digest, before)
}
