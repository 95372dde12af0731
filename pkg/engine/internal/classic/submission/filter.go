package submission

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// filter is one filter of a match or exclude block, in whichever form.
type filter struct {
	kyvernov1.ResourceFilter
	path *field.Path
}

// same reports deep equality, in which an empty list or map equals an absent one.
func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

func isZero[T any](v T) bool { return same(v, *new(T)) }

func legacyFilter(block *kyvernov1.MatchResources) kyvernov1.ResourceFilter {
	return kyvernov1.ResourceFilter{UserInfo: block.UserInfo, Resources: block.Resources}
}

// filtersOf returns the filters in force in a block, which may be nil.
func filtersOf(block *kyvernov1.MatchResources, path *field.Path) (filters []filter) {
	if block == nil {
		return nil
	}
	for i, f := range block.Any {
		filters = append(filters, filter{f, path.Child("any").Index(i)})
	}
	for i, f := range block.All {
		filters = append(filters, filter{f, path.Child("all").Index(i)})
	}
	if len(filters) == 0 {
		return []filter{{legacyFilter(block), path}}
	}
	return filters
}

func (f *filter) kindsPath() *field.Path { return f.path.Child("resources", "kinds") }

// identity returns the path of a field that selects by requester, or nil.
func (f *filter) requesterField() *field.Path {
	switch {
	case len(f.Roles) > 0:
		return f.path.Child("roles")
	case len(f.ClusterRoles) > 0:
		return f.path.Child("clusterRoles")
	case len(f.Subjects) > 0:
		return f.path.Child("subjects")
	}
	return nil
}

func checkFilters(b *build.Builder, namespace string, spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) {
	CheckBlock(b, &rule.Match, path.Child("match"))
	CheckBlock(b, rule.Exclude, path.Child("exclude"))
	matches := filtersOf(&rule.Match, path.Child("match"))
	for _, f := range matches {
		if len(f.Resources.Kinds) == 0 {
			b.Add(field.Required(f.kindsPath(), "a match filter needs at least one kind"))
		}
	}
	for _, f := range append(matches, filtersOf(rule.Exclude, path.Child("exclude"))...) {
		if namespace != "" && len(f.Resources.Namespaces) > 0 {
			b.Add(field.Forbidden(f.path.Child("resources", "namespaces"), "Filtering namespaces not allowed in namespaced policies"))
		}
		if at := f.requesterField(); at != nil && inBackground(spec) {
			b.Add(field.Forbidden(at, "invalid variable used: "+onlySelectVariables))
		}
	}
	if excludesAll(&rule.Match, rule.Exclude) {
		b.Invalid(path.Child("exclude"), "Rule is matching an empty set")
	}
}

// CheckBlock checks the form of a match or exclude block, which may be nil.
func CheckBlock(b *build.Builder, block *kyvernov1.MatchResources, path *field.Path) {
	if block == nil {
		return
	}
	if len(block.Any) > 0 && len(block.All) > 0 {
		b.Invalid(path, "Can't specify any and all together")
	}
	if len(block.Any)+len(block.All) > 0 && !isZero(block.Resources) {
		b.Add(field.Forbidden(path.Child("resources"), "Can't specify any or all together with resources"))
	}
	for _, f := range filtersOf(block, path) {
		f.check(b)
	}
}

func (f *filter) check(b *build.Builder) {
	resources, path := &f.Resources, f.path.Child("resources")
	if resources.Name != "" && len(resources.Names) > 0 {
		b.Invalid(path, "Both name and names can not be specified together")
	}
	if resources.Selector != nil && isZero(*resources.Selector) {
		b.Invalid(path.Child("selector"), "The requirements are not specified in selector")
	}
	for i, role := range f.Roles {
		if strings.Count(role, ":") != 1 {
			b.Add(field.Invalid(f.path.Child("roles").Index(i), role, "Role is expected to be in namespace:name format"))
		}
	}
	for i, subject := range f.Subjects {
		at := f.path.Child("subjects").Index(i)
		if subject.Name == "" {
			b.Add(field.Required(at.Child("name"), "a subject needs a name"))
		}
		if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace == "" {
			b.Add(field.Required(at.Child("namespace"), "a ServiceAccount needs a namespace"))
		}
	}
}

// excludesAll reports whether exclude obviously leaves out everything that match
// selects.
func excludesAll(match, exclude *kyvernov1.MatchResources) bool {
	switch {
	case exclude == nil || len(match.All)+len(exclude.All) > 0:
		return false
	case len(match.Any)+len(exclude.Any) > 0:
		return slices.ContainsFunc(match.Any, func(f kyvernov1.ResourceFilter) bool { return contains(exclude.Any, f) })
	}
	m, e := &match.Resources, &exclude.Resources
	return !isZero(legacyFilter(exclude)) &&
		covers(exclude.Roles, match.Roles) && covers(exclude.ClusterRoles, match.ClusterRoles) && covers(exclude.Subjects, match.Subjects) &&
		covers(e.Kinds, m.Kinds) && covers(e.Namespaces, m.Namespaces) && covers(e.Operations, m.Operations) && covers(e.Names, m.Names) &&
		(e.Name == "" || m.Name != "" && glob.Match(e.Name, m.Name)) &&
		(len(e.Annotations) == 0 || same(e.Annotations, m.Annotations)) &&
		(e.Selector == nil || same(e.Selector, m.Selector)) &&
		(e.NamespaceSelector == nil || same(e.NamespaceSelector, m.NamespaceSelector))
}

func contains[T any](list []T, item T) bool {
	return slices.ContainsFunc(list, func(other T) bool { return same(item, other) })
}

// covers reports whether a filter's list lets through all that another's does.
func covers[T any](outer, inner []T) bool {
	return len(outer) == 0 || len(inner) > 0 && !slices.ContainsFunc(inner, func(item T) bool { return !contains(outer, item) })
}
