package submission

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// warnOfUndefinedFields warns of each field that a validate.cel rule selects, and
// that none of its kinds has. Under has(), such a misspelling lets everything pass.
func (r *Reviewer) warnOfUndefinedFields(ctx context.Context, rule *kyvernov1.Rule, rulePath *field.Path) {
	if rule.Validate == nil || rule.Validate.CEL == nil {
		return
	}
	schemas := r.matchedSchemas(ctx, rule, rulePath)
	if len(schemas) == 0 {
		return
	}
	in, path := rule.Validate.CEL, rulePath.Child("validate", "cel")
	fieldsOf := validate.ObjectFields(in)
	check := func(expression string, at *field.Path) {
		for _, selected := range fieldsOf(expression) {
			defined := 0
			for _, s := range schemas {
				defined = max(defined, definedSteps(s, selected))
			}
			if defined < len(selected) {
				r.WarnAt(at.Child("expression"), "undefined field '%s'; no kind that the rule matches has %s",
					selected[defined], strings.Join(selected[:defined+1], "."))
			}
		}
	}
	for i, variable := range in.Variables {
		check(variable.Expression, path.Child("variables").Index(i))
	}
	for i, condition := range rule.CELPreconditions {
		check(condition.Expression, rulePath.Child("celPreconditions").Index(i))
	}
	for i, validation := range in.Expressions {
		check(validation.Expression, path.Child("expressions").Index(i))
	}
}

// matchedSchemas returns the schemas of a rule's kinds, or none if any of them is not known.
func (r *Reviewer) matchedSchemas(ctx context.Context, rule *kyvernov1.Rule, rulePath *field.Path) (schemas []*eval.Schema) {
	for _, f := range filtersOf(&rule.Match, rulePath.Child("match")) {
		for _, text := range f.Resources.Kinds {
			kind := match.ParseKind(text)
			if glob.HasWildcard(kind.Kind) || kind.Subresource != "" || slices.Contains(subresourceKinds, kind.Kind) {
				return nil
			}
			resource, err := r.Cluster.ResourceFor(ctx, apiVersionOf(kind), kind.Kind)
			if err != nil {
				return nil
			}
			s, err := r.Cluster.Schema(ctx, resource.Kind)
			if err != nil || s == nil {
				return nil
			}
			schemas = append(schemas, s)
		}
	}
	return schemas
}

// definedSteps counts the steps of a path before the first that the schema rules out.
func definedSteps(s *eval.Schema, path []string) int {
	current := s.TypeRef
	for i, name := range path {
		atom, known := s.Schema.Resolve(current)
		if !known || atom.Map == nil {
			break
		}
		if member, found := atom.FindField(name); found {
			current = member.Type
		} else if current = atom.Map.ElementType; current == (mergeschema.TypeRef{}) {
			return i
		}
	}
	return len(path)
}
