package submission

import (
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	celgenerate "sluice.dev/sluice/pkg/engine/internal/celpolicy/generate"
	celmutate "sluice.dev/sluice/pkg/engine/internal/celpolicy/mutate"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// ValidatingNeeds returns all that a NamespacedValidatingPolicy, which compiles to these rules, may do.
func ValidatingNeeds(spec *policiesv1.ValidatingPolicySpec, compiled []CompiledRule) []rights.Need {
	return append(matchNeeds(compiled), rights.OfExpressions(expressionsOf(spec), spec.Variables, nil)...)
}

// MutatingNeeds is ValidatingNeeds for a NamespacedMutatingPolicy.
func MutatingNeeds(spec *policiesv1.MutatingPolicySpec, compiled []CompiledRule) []rights.Need {
	needs, expressions := matchNeeds(compiled), expressionsOf(spec)
	switch in, at := spec.TargetMatchConstraints, specPath.Child("targetMatchConstraints"); {
	case !spec.Evaluation.MutateExisting.Or(false):
	case !celmutate.HasTargets(spec):
		needs = append(needs, targetNeeds(spec.MatchConstraints.ResourceRules, false, specPath.Child("matchConstraints"))...)
	case in.Expression == "":
		needs = append(needs, targetNeeds(in.ResourceRules, false, at)...)
	default:
		// The rules then only choose a subresource, by the resource's name in any group.
		needs = append(needs, targetNeeds(in.ResourceRules, true, at)...)
		expressions = append(expressions, rights.Expression{Field: at.Child("expression"), Text: in.Expression, Gives: patchTarget})
	}
	return append(needs, rights.OfExpressions(expressions, spec.Variables, nil)...)
}

func patchTarget(at *field.Path, kind match.KindSelector, name string, _ value.Value) []rights.Need {
	return rights.OfTarget(at, kind, rights.NameOf(name), false)
}

func targetNeeds(rules []registrationv1.NamedRuleWithOperations, anyGroup bool, path *field.Path) (needs []rights.Need) {
	for i, rule := range rules {
		groups := rule.APIGroups
		if anyGroup {
			groups = []string{"*"}
		}
		for _, group := range groups {
			for _, text := range rule.Resources {
				kind := match.KindSelector{Group: group}
				kind.Resource, kind.Subresource, _ = strings.Cut(text, "/")
				if !anyGroup || kind.Subresource != "" {
					needs = append(needs, rights.OfTarget(path.Child("resourceRules").Index(i), kind, "", true)...)
				}
			}
		}
	}
	return needs
}

// GeneratingNeeds is ValidatingNeeds for a NamespacedGeneratingPolicy.
func GeneratingNeeds(spec *policiesv1.GeneratingPolicySpec, compiled []CompiledRule) []rights.Need {
	// It updates what it has made even if it does not synchronize.
	generation := rights.Generation{Updates: true, Deletes: spec.Evaluation.Synchronize.Or(false), ServerSideApply: spec.UseServerSideApply}
	apply := rights.Writer(func(at *field.Path, kind match.KindSelector, name string, object value.Value) []rights.Need {
		return []rights.Need{generation.Of(at, kind, name, object)}
	})
	needs, expressions := matchNeeds(compiled), expressionsOf(spec)
	for i, entry := range spec.Generate {
		if entry.Template == nil {
			continue
		}
		at := specPath.Child("generate").Index(i).Child("template", "value")
		for _, outline := range celgenerate.Outlines(entry.Template) {
			var gives rights.Writer
			if outline.Document.Kind() == value.KindObject {
				needs = append(needs, apply.OfDocument(at, outline.Document)...)
			} else { // the whole document is a placeholder
				gives = apply
			}
			for _, text := range outline.Expressions {
				expressions = append(expressions, rights.Expression{Field: at, Text: text, Gives: gives})
			}
		}
	}
	return append(needs, rights.OfExpressions(expressions, spec.Variables, apply)...)
}

// ExceptionNeeds returns all that the conditions of an exception, which make these lookups, may read.
func ExceptionNeeds(spec *policiesv1.PolicyExceptionSpec, lookups []string) (needs []rights.Need) {
	for _, name := range lookups {
		needs = append(needs, rights.OfLookup(specPath.Child("matchConditions"), name)...)
	}
	return append(needs, rights.OfExpressions(expressionsOf(spec), nil, nil)...)
}

func matchNeeds(compiled []CompiledRule) (needs []rights.Need) {
	for _, c := range compiled {
		needs = append(needs, c.needs(specPath, func(match.Subscription) *field.Path { return specPath.Child("matchConstraints", "resourceRules") })...)
	}
	return needs
}

// expressionsOf finds the expressions of a spec by the names of their fields.
func expressionsOf[Spec any](spec *Spec) (expressions []rights.Expression) {
	walk("", asJSON(spec), specPath, func(key string, v value.Value, at *field.Path) {
		isLabel := strings.Contains(at.String(), ".matchLabels.")
		if (key == "expression" || strings.HasSuffix(key, "Expression")) && strings.TrimSpace(v.Str()) != "" && !isLabel {
			expressions = append(expressions, rights.Expression{Field: at, Text: v.Str()})
		}
	})
	return expressions
}
