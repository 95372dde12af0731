package submission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// BlockOf returns a block of a cleanup policy, which may be nil, in the form of a rule's.
func BlockOf(in *kyvernov2.CleanupMatch) *kyvernov1.MatchResources {
	if in == nil {
		return nil
	}
	return &kyvernov1.MatchResources{Any: in.Any, All: in.All}
}

// CheckCleanup checks a cleanup policy whose expressions are in b.Uses.
func CheckCleanup(b *build.Builder, policy *unstructured.Unstructured, spec *kyvernov2.CleanupPolicySpec, conditions *condition.Block, sources []match.Source) {
	checkEnvelope(b, policy, kyvernov2.SchemeGroupVersion.String(), kyvernov1.GroupName+"/"+v2beta1)
	checkNameLength(b, policy.GetName())
	namespaced := policy.GetKind() == kyvernov2.CleanupPolicyKind
	if !namespaced && policy.GetNamespace() != "" {
		b.Add(field.Forbidden(field.NewPath("metadata", "namespace"), "a ClusterCleanupPolicy has no namespace: remove it, or use the kind CleanupPolicy"))
	}
	checkCleanupFilters(b, namespaced, BlockOf(&spec.Match), BlockOf(spec.Exclude))
	if len(sources) == 0 {
		b.Add(field.Required(specPath.Child("match"), "a cleanup policy needs at least one kind, under any or all"))
	}
	for _, source := range sources {
		if kind := source.Kind; kind.Kind == "" || glob.HasWildcard(kind.Kind) || kind.Subresource != "" {
			b.Invalid(source.Field, "failed to get GVR for kind %s: a cleanup policy takes no wildcard or subresource", source.Text)
		}
	}
	for i, entry := range spec.Context {
		at := specPath.Child("context").Index(i)
		if entry.ConfigMap != nil {
			b.Invalid(at.Child("configMap"), "ConfigMap is not allowed in CleanUp Policy")
		}
		if entry.ImageRegistry != nil {
			b.Invalid(at.Child("imageRegistry"), "ImageRegistry is not allowed in CleanUp Policy")
		}
	}
	for _, operator := range conditions.Deprecated() {
		b.Invalid(specPath.Child("conditions"), "the operator %s is not allowed in a cleanup policy: use AnyIn, AllIn, AnyNotIn or AllNotIn", operator)
	}
	checkCleanupVariables(b, policy.GetName())
}

func checkCleanupFilters(b *build.Builder, namespaced bool, matched, excluded *kyvernov1.MatchResources) {
	matchPath, excludePath := specPath.Child("match"), specPath.Child("exclude")
	CheckBlock(b, matched, matchPath)
	CheckBlock(b, excluded, excludePath)
	for _, f := range slices.Concat(filtersOf(matched, matchPath), filtersOf(excluded, excludePath)) {
		if at := f.requesterField(); at != nil {
			b.Add(field.Forbidden(at, "Usage of user info is forbidden in a cleanup policy, since nobody makes a request"))
		}
		if namespaced && len(f.Resources.Namespaces) > 0 {
			b.Add(field.Forbidden(f.path.Child("resources", "namespaces"), "Filtering namespaces not allowed in namespaced policies"))
		}
		walk("", asJSON(f.Resources), f.path.Child("resources"), func(key string, v value.Value, at *field.Path) {
			if hasVariable(key) || hasVariable(v.Str()) {
				b.Add(field.Forbidden(at, "variables are not allowed in match and exclude"))
			}
		})
	}
	for i, f := range matched.Any {
		if len(f.Resources.Kinds) == 0 {
			b.Add(field.Required(matchPath.Child("any").Index(i).Child("resources", "kinds"), "a filter under any needs at least one kind"))
		}
	}
	if excluded != nil && len(excluded.Any)+len(excluded.All) == 0 {
		b.Invalid(excludePath, "an empty exclude turns the policy off in Kyverno: remove it to delete all that matches")
	}
	if excludesAll(matched, excluded) {
		b.Invalid(excludePath, "CleanupPolicy is matching an empty set")
	}
}

// checkCleanupVariables words the faults of conditions as Kyverno does, and refuses a
// read of the request. Behind a default, that would give every object the same answer.
func checkCleanupVariables(b *build.Builder, policy string) {
	for _, fault := range b.Errors {
		ofOperand := strings.HasSuffix(fault.Field, ".key") || strings.HasSuffix(fault.Field, ".value")
		if strings.HasPrefix(fault.Field, "spec.conditions") && ofOperand && fault.Type == field.ErrorTypeInvalid {
			fault.Detail = "variable substitution failed for policy " + policy + ": " + fault.Detail
		}
	}
	for _, use := range b.Uses {
		for _, path := range use.Reads {
			if len(path) > 1 && path[0] == "request" && path[1] != "namespace" {
				b.Invalid(use.Field, "a cleanup policy has no request.%s: the object is the variable target", path[1])
			}
		}
	}
}

// CleanupNeeds returns all that the context entries of a CleanupPolicy may read.
func CleanupNeeds(spec *kyvernov2.CleanupPolicySpec) []rights.Need {
	return contextNeeds(asJSON(spec), specPath)
}
