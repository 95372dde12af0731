// Package rights keeps a namespaced policy within the RBAC rights of its author.
//
// A policy runs with Sluice's service account, and nothing records who wrote it.
// So when it is submitted, everything that it may do is worked out from its text
// as a list of Needs, and Check asks the API server whether the author may do
// each. Where the text leaves the resource open, as with a variable in a kind, the
// author needs the right on every resource in the namespace.
package rights

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// wildcard stands for every verb, group or resource, as in RBAC.
const wildcard = "*"

// Need is something that a policy may do, and that its author must therefore have
// the right to do.
type Need struct {
	Field *field.Path
	// Purpose is the end of the message that refuses the policy, as in "to patch
	// its targets".
	Purpose string
	Verbs   []string
	// Kind selects the resources, in all their versions.
	Kind match.KindSelector
	// Entry names a GlobalContextEntry, whose resource takes the place of Kind.
	Entry string
	// Name is that of the only object concerned, if there is just one.
	Name string
	// Namespace is empty for the policy's own.
	Namespace string
	// Matches is set if the policy matches requests for the objects, and so can
	// deny them.
	Matches bool
	// Writes is set if the policy decides the content of the objects. Object is as
	// much of that content as the policy's text gives.
	Writes bool
	Object value.Value
	// Listed is set if Kind is one combination from a list of API groups and a list
	// of resources. Many such combinations do not exist, such as "apps" with
	// "pods".
	Listed bool
	// AuthorOnly is set if Sluice itself does without the right, because admission
	// or a GlobalContextEntry gives it the objects.
	AuthorOnly bool
}

// Anything selects every resource.
var Anything = match.KindSelector{Group: wildcard, Resource: wildcard}

// computed stands for a part of an object that is known only when the policy runs.
const computed = "{{ }}"

// isLiteral reports whether text has no variable, reference or placeholder of either language.
func isLiteral(text string) bool {
	return !strings.Contains(text, "{{") && !strings.Contains(text, "$(") && !strings.Contains(text, "((")
}

// NameOf returns the name of the one object that text stands for, or "" if it may be any.
func NameOf(text string) string {
	if !isLiteral(text) || glob.HasWildcard(text) {
		return ""
	}
	return text
}

// KindOf selects what an API version and a kind may stand for. The kind may end in /subresource.
func KindOf(apiVersion, kind string) match.KindSelector {
	if !isLiteral(kind) {
		return match.KindSelector{Group: groupOf(apiVersion), Resource: wildcard}
	}
	selector := match.KindSelector{Group: groupOf(apiVersion)}
	selector.Kind, selector.Subresource, _ = strings.Cut(kind, "/")
	return selector
}

// resourceOf is KindOf for a plural name.
func resourceOf(apiVersion, resource string) match.KindSelector {
	selector := KindOf(apiVersion, resource)
	if selector.Resource == "" {
		selector.Kind, selector.Resource = "", selector.Kind
	}
	return selector
}

// groupOf returns the group of an API version. It returns the wildcard for one
// that is computed or invalid, or that is empty, which lookups also read as any
// group.
func groupOf(apiVersion string) string {
	api, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || api.Empty() || !isLiteral(apiVersion) {
		return wildcard
	}
	return api.Group
}

// Member returns the text of a top-level field of an object, or fallback if it
// has none. The text is not literal if variables may set the field.
func Member(object value.Value, key, fallback string) string {
	member, found := object.Get(key)
	switch {
	case !hasLiteralKeys(object) || found && member.Kind() != value.KindString:
		return computed
	case member.Str() == "":
		return fallback
	default:
		return member.Str()
	}
}

func hasLiteralKeys(object value.Value) bool {
	return object.Kind() == value.KindObject && !slices.ContainsFunc(object.Members(), func(m value.Member) bool { return !isLiteral(m.Key) })
}

var pods = eval.APIResource{Kind: corev1.SchemeGroupVersion.WithKind("Pod"), Resource: corev1.SchemeGroupVersion.WithResource("pods")}

// OfMatch returns what a rule needs for the requests that it subscribes to.
// It can quote or copy each object, and if it mutates it can rewrite them.
func OfMatch(at *field.Path, s match.Subscription, mutates bool) []Need {
	listed := s.Resource != ""
	parent := s.KindSelector
	parent.Subresource = ""
	needs := []Need{{Field: at, Purpose: "to read what it matches", Verbs: []string{"get", "list"}, Kind: parent, Matches: true, Listed: listed}}
	if s.Selects(pods, "exec") {
		needs = append(needs, Need{Field: at, Purpose: "to read the commands that it matches", Verbs: []string{"create"}, Kind: resourceOf("v1", "pods/exec"), AuthorOnly: true})
	}
	if !mutates {
		return needs
	}
	var verbs []string
	if slices.Contains(s.Operations, admissionv1.Create) || slices.Contains(s.Operations, admissionv1.Connect) {
		verbs = append(verbs, "create")
	}
	if slices.Contains(s.Operations, admissionv1.Update) {
		verbs = append(verbs, "update")
	}
	return append(needs, Need{Field: at, Purpose: "to mutate what it matches", Verbs: verbs, Kind: s.KindSelector, Writes: true, Listed: listed, AuthorOnly: true})
}

// OfTarget returns what a mutate-existing rule needs for its targets.
func OfTarget(at *field.Path, kind match.KindSelector, name string, listed bool) []Need {
	needs := []Need{{Field: at, Purpose: "to patch its targets", Verbs: []string{"get", "update"}, Kind: kind, Name: name, Writes: true, Listed: listed}}
	if name == "" {
		kind.Subresource = ""
		needs = append(needs, Need{Field: at, Purpose: "to find its targets", Verbs: []string{"list"}, Kind: kind, Listed: listed})
	}
	return needs
}

// OfLookup returns what a rule needs for one of the names in its Lookups. It
// returns none for those whose needs depend on the policy's text.
func OfLookup(at *field.Path, lookup string) []Need {
	need := Need{Field: at}
	switch lookup {
	case "namespaceSelector", "namespaceObject":
		need.Purpose, need.Verbs, need.Kind = "to read its Namespace", []string{"get"}, resourceOf("v1", "namespaces")
	case "roles":
		need = OfRoles(at, "")
	case "authorizer":
		need.Purpose, need.Verbs = "to ask the authorizer", []string{"create"}
		need.Kind = resourceOf("authorization.k8s.io/v1", "localsubjectaccessreviews")
	default:
		return nil
	}
	return []Need{need}
}

// OfRoles returns what a rule needs to learn which Roles a requester has in a namespace.
func OfRoles(at *field.Path, namespace string) Need {
	return Need{
		Field: at, Purpose: "to know a requester's roles", Verbs: []string{"list"},
		Kind: resourceOf("rbac.authorization.k8s.io/v1", "rolebindings"), Namespace: namespace,
	}
}

// OfRead returns what a lookup needs for one object, or for all if there is no name.
func OfRead(at *field.Path, kind match.KindSelector, name string) Need {
	need := Need{Field: at, Purpose: "to look it up", Verbs: []string{"get"}, Kind: kind, Name: NameOf(name)}
	if name == "" {
		need.Verbs = []string{"list"}
	}
	return need
}

// OfEntry returns what a lookup needs for the data of a GlobalContextEntry.
func OfEntry(at *field.Path, name string) Need {
	return Need{Field: at, Purpose: "to read the GlobalContextEntry", Verbs: []string{"list"}, Kind: Anything, Entry: NameOf(name), AuthorOnly: true}
}

// Generation says how a rule writes what it generates.
type Generation struct{ Updates, Deletes, ServerSideApply bool }

// Of returns what the rule needs to generate an object. object is null for a
// clone, whose content is not in the policy.
func (g Generation) Of(at *field.Path, kind match.KindSelector, name string, object value.Value) Need {
	verbs := []string{"get", "create"}
	if g.Updates {
		verbs = append(verbs, "update")
	}
	if g.ServerSideApply {
		verbs = append(verbs, "patch")
	}
	if g.Deletes {
		verbs = append(verbs, "delete")
	}
	return Need{Field: at, Purpose: "to generate objects", Verbs: verbs, Kind: kind, Name: NameOf(name), Writes: true, Object: object}
}
