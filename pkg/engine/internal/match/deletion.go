package match

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Source is a place where a policy that deletes finds objects to judge. The sources of
// a policy cover all that it matches, and may cover more.
type Source struct {
	// Field is where the policy names it, and Text is how.
	Field *field.Path
	Text  string
	Kind  KindSelector
	// Scope is empty, unless only cluster-wide or only namespaced objects match.
	Scope registrationv1.ScopeType
	// Namespaces and Names have no wildcards. None stands for all.
	Namespaces, Names []string
	// Selector is a label selector for the API server.
	Selector string
}

// CompileCleanup compiles the blocks of a cleanup policy, at path. They differ from a
// rule's in three ways. Operations play no part. A Namespace is selected by its own
// labels. And an exclusion protects an object in whichever version it is listed.
func CompileCleanup(b *build.Builder, match, exclude *kyvernov1.MatchResources, path *field.Path) (*Rule, Extent) {
	r := &Rule{match: compileBlock(b, match, path.Child("match")), exclude: compileBlock(b, exclude, path.Child("exclude"))}
	for _, filters := range [][]filter{r.match.filters, r.exclude.filters} {
		for i := range filters {
			f := &filters[i]
			if len(f.operations) > 0 && len(f.kinds) == 0 {
				f.kinds = []KindSelector{ParseKind("*")} // the filter must not become an empty one, which never holds
			}
			f.operations, f.matchesNamespaces = nil, true
		}
	}
	r.exclude = r.exclude.inAnyVersion()

	var extent Extent
	written, list := r.match.written(match, path.Child("match"))
	for i := range written {
		required := r.match.filters[i : i+1]
		if r.match.all {
			required = r.match.filters
		}
		for j, text := range written[i].Resources.Kinds {
			source := Source{Field: list.Index(i).Child("resources", "kinds").Index(j), Text: text, Kind: ParseKind(text)}
			source.narrow(required)
			extent.Sources = append(extent.Sources, source)
		}
	}
	written, list = r.exclude.written(exclude, path.Child("exclude"))
	for i := range written {
		for j, text := range written[i].Resources.Kinds {
			kind := ParseKind(text)
			kind.Version = "*"
			extent.Exclusions = append(extent.Exclusions, Exclusion{
				Field:        list.Index(i).Child("resources", "kinds").Index(j),
				Text:         text,
				Kinds:        []KindSelector{kind},
				selectionKey: list.Index(i).String(),
			})
		}
	}
	extent.checkExclusions(b)
	return r, extent
}

// written returns the filters that a block was compiled from, and their path.
func (b block) written(in *kyvernov1.MatchResources, path *field.Path) ([]kyvernov1.ResourceFilter, *field.Path) {
	switch {
	case in == nil:
		return nil, path
	case b.all:
		return in.All, path.Child("all")
	default:
		return in.Any, path.Child("any")
	}
}

// inAnyVersion returns a copy of the block that ignores the versions of its kinds.
func (b block) inAnyVersion() block {
	b.filters = slices.Clone(b.filters)
	for i := range b.filters {
		f := &b.filters[i]
		f.kinds = slices.Clone(f.kinds)
		for j := range f.kinds {
			f.kinds[j].Version = "*"
		}
	}
	return b
}

// CheckSpared matches a stored object if a write or a deletion of it, in any version, would match.
func (r *Rule) CheckSpared(s *eval.State) (Mismatch, error) {
	wide := Rule{match: r.match.inAnyVersion(), exclude: r.exclude}
	return checkAs(s, wide.Check, admissionv1.Create, admissionv1.Update, admissionv1.Delete)
}

// narrow takes over what the API server can test of filters that must all hold.
func (s *Source) narrow(required []filter) {
	for _, f := range required {
		if len(f.namespaces) > 0 && !slices.ContainsFunc(f.namespaces, glob.HasWildcard) {
			s.Namespaces = f.namespaces
		}
		if len(f.names) > 0 && !slices.ContainsFunc(f.names, glob.HasWildcard) {
			s.Names = f.names
		}
		if literal := f.selector.literal(); literal != "" {
			s.Selector = literal
		}
	}
}

// literal returns the requirements that have no wildcard, as the API server takes them.
func (s *Selector) literal() string {
	if s == nil || s.expressions == nil {
		return ""
	}
	return s.expressions.String()
}

// ForDeletion returns the constraints for a deleting policy whose own are at path.
// Operations play no part, and an exclusion protects an object in whichever version
// it is listed. One that leaves out its groups or resources is for all of them.
func (c *Constraints) ForDeletion(b *build.Builder, path *field.Path) (*Constraints, Extent) {
	d := c.Widen(everyOperation...)
	d.exclude = slices.Clone(c.exclude)
	for i := range d.exclude {
		r := &d.exclude[i]
		r.operations, r.versions = everyOperation, []string{"*"}
		if len(r.groups) == 0 {
			r.groups = []string{"*"}
		}
		if len(r.resources) == 0 {
			r.resources = []resourceName{{resource: "*"}}
		}
	}
	var extent Extent
	for i := range d.rules {
		r := &d.rules[i]
		// Kubernetes lets every cluster-wide object through a namespaceSelector. Whoever
		// writes one beside a wildcard means what is in those namespaces, and no more.
		anyResource := slices.ContainsFunc(r.resources, func(n resourceName) bool { return n.resource == "*" })
		if anyResource && d.namespaces != nil && r.scope == "" {
			r.scope = registrationv1.NamespacedScope
		}
		for _, group := range r.groups {
			for _, version := range r.versions {
				for j, name := range r.resources {
					extent.Sources = append(extent.Sources, Source{
						Field: path.Child("resourceRules").Index(i).Child("resources").Index(j),
						Text:  strings.TrimPrefix(group+"/"+version+"/"+name.resource, "/"),
						Kind:  KindSelector{Group: group, Version: version, Resource: name.resource},
						Scope: r.scope, Names: r.names, Selector: d.objects.literal(),
					})
				}
			}
		}
	}
	for i, r := range d.exclude {
		for j, name := range r.resources {
			exclusion := Exclusion{
				Field:        path.Child("excludeResourceRules").Index(i).Child("resources").Index(j),
				Text:         strings.TrimSuffix(name.resource+"/"+name.subresource, "/"),
				selectionKey: strings.Join(r.names, "/"),
			}
			for _, group := range r.groups {
				exclusion.Kinds = append(exclusion.Kinds, KindSelector{Group: group, Version: "*", Resource: name.resource, Subresource: name.subresource})
			}
			extent.Exclusions = append(extent.Exclusions, exclusion)
		}
	}
	extent.checkExclusions(b)
	return d, extent
}
