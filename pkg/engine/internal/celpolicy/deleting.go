package celpolicy

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/deletion"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// wildcardsAnnotation is how an author asks for wildcards in resourceRules. Kyverno lists
// nothing for them, so a stored policy that has one must not begin to delete unasked.
const wildcardsAnnotation = "sluice.dev/expand-wildcards"

// compileDeleting is the front end for DeletingPolicy and its namespaced variant.
func compileDeleting(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program) {
	spec := decodeSpec[policiesv1.DeletingPolicySpec](b, policy)
	d := deletion.Compile(b, policy, deletion.Settings{
		Schedule: spec.Schedule, Propagation: spec.DeletionPropagationPolicy, ExtendedSchedule: true, Noun: "deletingPolicy",
	})
	// Nobody makes a request, so a condition on one could only be true of every object, or of none.
	refuseRequest := func(e *cel.Expr, path *field.Path) {
		for _, name := range []string{"request", "oldObject", "exceptions"} {
			if e.Uses(name) {
				b.Add(field.Invalid(path, e.Text, "a deleting policy has no "+name))
			}
		}
	}
	shared := &policiesv1.CommonSpec{MatchConstraints: spec.MatchConstraints, MatchConditions: spec.Conditions, Variables: spec.Variables}
	c := common.CompileDeleting(b, shared, common.Options{Namespaced: program.Key.Namespace != "", Check: refuseRequest})

	path := field.NewPath("spec", "matchConstraints")
	if spec.MatchConstraints != nil {
		checkDeletable(b, spec.MatchConstraints.ResourceRules, path.Child("resourceRules"))
		if policy.GetAnnotations()[wildcardsAnnotation] != "true" {
			refuseWildcards(b, spec.MatchConstraints.ResourceRules, path.Child("resourceRules"))
		}
	}
	constraints, extent := c.Policy.Match.ForDeletion(b, path)
	d.Extent, d.Rule = extent, deletion.NewRule(constraints, deletingConditions{c.Policy}, c.Lookups)
	d.Rule.Traits.SelectsResources = true
	program.Deletion = d
}

// checkDeletable refuses a rule that no stored object can match.
func checkDeletable(b *build.Builder, rules []registrationv1.NamedRuleWithOperations, path *field.Path) {
	for i, rule := range rules {
		if len(rule.APIGroups) == 0 || len(rule.APIVersions) == 0 || len(rule.Resources) == 0 {
			b.Add(field.Required(path.Index(i), "a rule needs apiGroups, apiVersions and resources"))
		}
		j := slices.IndexFunc(rule.Resources, func(name string) bool { return strings.Contains(name, "/") && !strings.HasSuffix(name, "/*") })
		if j >= 0 {
			b.Invalid(path.Index(i).Child("resources").Index(j), "%q is a subresource, which cannot be deleted", rule.Resources[j])
		}
	}
}

func refuseWildcards(b *build.Builder, rules []registrationv1.NamedRuleWithOperations, path *field.Path) {
	for i, rule := range rules {
		names := slices.Concat(rule.APIGroups, rule.APIVersions, rule.Resources)
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "*") }) {
			b.Invalid(path.Index(i), `a rule with * deletes nothing in Kyverno: write out its groups, versions and resources, `+
				`or annotate the policy %s: "true" to delete all that it covers`, wildcardsAnnotation)
		}
	}
}

// deletingConditions implements deletion.Conditions.
type deletingConditions struct{ policy *common.Policy }

// Bind has nothing to do: the policy's variables are bound when an expression first reads them.
func (deletingConditions) Bind(*eval.State) {}

func (c deletingConditions) Hold(s *eval.State) (bool, error) { return c.policy.Holds(s) }

// Spares implements deletion.Exception. An exception spares an object whole, even if
// it lists images or values.
func (e *exceptionCode) Spares(s *eval.State, exception *eval.Exception) (match.Mismatch, error) {
	return e.mismatch(s, exception, nil)
}
