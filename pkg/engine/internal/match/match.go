// Package match decides which requests a rule applies to.
//
// A Rule holds the match and exclude blocks of a classic rule, and Constraints
// hold the matchConstraints of a CEL policy. Both can check a request, list the
// requests that a webhook must be sent (Subscriptions), and give keys under which
// to index the rule (Reach).
package match

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/model"
)

// Mismatch says why a request is not matched. It is empty for one that is.
type Mismatch string

const wrongResource Mismatch = "resourceRules do not list the request"

// OtherKind reports whether the reason is that the rule does not list the
// request's kind or resource.
func (m Mismatch) OtherKind() bool { return m == wrongKind || m == wrongResource }

// Reach is a key under which a rule is indexed, so that a request is checked only
// against the rules that might match it. An empty field stands for any value.
type Reach struct {
	// Kind is the name of a kind, or of a resource.
	Kind, Namespace string
	Operations      []admissionv1.Operation
}

// Rule is the match and exclude blocks of a rule. It is immutable, and may be shared.
type Rule struct {
	match, exclude block
}

// block is a match or an exclude block. It matches if any of its filters does, or,
// when all is set, if every one does.
type block struct {
	filters []filter
	all     bool
}

// Compile compiles the blocks of the rule at path. exclude may be nil.
func Compile(b *build.Builder, match, exclude *kyvernov1.MatchResources, path *field.Path) *Rule {
	r := &Rule{match: compileBlock(b, match, path.Child("match")), exclude: compileBlock(b, exclude, path.Child("exclude"))}
	for i := range r.match.filters {
		r.match.filters[i].exempts = false
	}
	return share(r, match, exclude)
}

func compileBlock(b *build.Builder, in *kyvernov1.MatchResources, path *field.Path) (out block) {
	if in == nil {
		return out
	}
	filters, list := in.Any, path.Child("any")
	if len(in.All) > 0 {
		filters, list, out.all = in.All, path.Child("all"), true
	}
	for i := range filters {
		out.filters = append(out.filters, compileFilter(b, &filters[i], list.Index(i)))
	}
	if len(filters) == 0 {
		if legacy := compileFilter(b, &kyvernov1.ResourceFilter{UserInfo: in.UserInfo, Resources: in.Resources}, path); !legacy.empty() {
			out.filters = []filter{legacy}
		}
	}
	return out
}

// Check says why the request is not matched, if it is not. A failed lookup is an error.
func (r *Rule) Check(s *eval.State) (Mismatch, error) {
	if isExisting(s) {
		return checkExisting(s, r.Check)
	}
	if why, err := r.match.check(s); why != "" || err != nil {
		return why, err
	}
	if why, err := r.exclude.check(s); why != "" || err != nil {
		return "", err
	}
	return "it is excluded", nil
}

func (b *block) check(s *eval.State) (Mismatch, error) {
	first := Mismatch("there is no filter")
	for i := range b.filters {
		why, err := b.filters[i].check(s)
		// The first mismatch decides a block of all, and the first match a block of any.
		matched := why == ""
		if err != nil || b.all && !matched || !b.all && matched {
			return why, err
		}
		if i == 0 || first == wrongKind {
			first = why
		}
	}
	return first, nil
}

// Reach returns index keys that cover every request that Check can match.
func (r *Rule) Reach() []Reach {
	var reach []Reach
	for i := range r.match.filters {
		f := &r.match.filters[i]
		kinds := make([]string, len(f.kinds))
		for i, k := range f.kinds {
			kinds[i] = k.Kind
		}
		for _, kind := range literals(kinds) {
			for _, namespace := range literals(f.namespaces) {
				reach = append(reach, Reach{kind, namespace, f.operations})
			}
		}
	}
	return reach
}

// ObjectNames lists every name that Check can match, as NameOf gives it. It is
// empty if a filter has a wildcard, or no names.
func (r *Rule) ObjectNames() (names []string) {
	for i := range r.match.filters {
		f := &r.match.filters[i]
		if len(f.names) == 0 || slices.ContainsFunc(f.names, glob.HasWildcard) {
			return nil
		}
		names = append(names, f.names...)
	}
	return names
}

// literals returns patterns if none has a wildcard. Otherwise, or if there are
// none, it returns a single "", which stands for any value in a Reach.
func literals(patterns []string) []string {
	if len(patterns) == 0 || slices.ContainsFunc(patterns, glob.HasWildcard) {
		return []string{""}
	}
	return patterns
}

// Subscriptions lists the requests that a webhook must be sent for the rule.
// defaults are the operations of a filter that lists none.
func (r *Rule) Subscriptions(defaults []admissionv1.Operation) []Subscription {
	var all []Subscription
	for i := range r.match.filters {
		f := &r.match.filters[i]
		for _, kind := range f.kinds {
			operations := slices.Clone(f.operations)
			if operations == nil {
				operations = slices.Clone(defaults)
			}
			operations = slices.DeleteFunc(operations, func(op admissionv1.Operation) bool { return r.alwaysExcludes(kind, op) })
			if len(operations) > 0 {
				all = append(all, Subscription{KindSelector: kind, Operations: operations})
			}
		}
	}
	return all
}

func (r *Rule) alwaysExcludes(kind KindSelector, operation admissionv1.Operation) bool {
	return !r.exclude.all && slices.ContainsFunc(r.exclude.filters, func(f filter) bool {
		return !f.empty() && !f.selectsObjects() && !f.selectsUsers() &&
			(f.kinds == nil || slices.Contains(f.kinds, kind)) &&
			(f.operations == nil || slices.Contains(f.operations, operation))
	})
}

// Lists reports whether the match block names an operation.
func (r *Rule) Lists(operation admissionv1.Operation) bool {
	return slices.ContainsFunc(r.match.filters, func(f filter) bool { return slices.Contains(f.operations, operation) })
}

// Metadata names the fields of an object's metadata that Check may read,
// besides its name.
func (r *Rule) Metadata() (keys []string) {
	for _, f := range slices.Concat(r.match.filters, r.exclude.filters) {
		if len(f.names) > 0 {
			keys = append(keys, "generateName")
		}
		if len(f.annotations) > 0 {
			keys = append(keys, "annotations")
		}
		if f.selector != nil {
			keys = append(keys, "labels")
		}
	}
	return keys
}

// SelectsUsers reports whether the rule matches or excludes by subjects or roles.
func (r *Rule) SelectsUsers() bool {
	return slices.ContainsFunc(slices.Concat(r.match.filters, r.exclude.filters), func(f filter) bool { return f.selectsUsers() })
}

// Subscription is [model.Subscription].
type Subscription = model.Subscription
