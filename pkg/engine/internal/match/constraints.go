package match

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Constraints are Kubernetes' MatchResources, as the CEL kinds use them. They are
// immutable, and may be shared.
type Constraints struct {
	rules, exclude      []resourceRule
	objects, namespaces *Selector
	// exact is matchPolicy: Exact. It leaves out a request that the API server
	// converted from another version.
	exact bool
	// newObjectOnly tests objectSelector against the new object of an UPDATE only,
	// and not also against the old one.
	newObjectOnly bool
	// triggers, if set, are the constraints as they were before Widen. They decide
	// whether an existing object is a trigger.
	triggers *Constraints
}

// Everything returns constraints that every request meets.
func Everything() *Constraints {
	all := []string{"*"}
	return &Constraints{rules: []resourceRule{{groups: all, versions: all, resources: []resourceName{{"*", "*"}}, operations: everyOperation}}}
}

// CompileConstraints compiles the constraints at path. Nil ones match nothing.
func CompileConstraints(b *build.Builder, in *registrationv1.MatchResources, path *field.Path) *Constraints {
	if in == nil {
		return new(Constraints)
	}
	c := &Constraints{
		rules:      compileResourceRules(b, in.ResourceRules, path.Child("resourceRules")),
		exclude:    compileResourceRules(b, in.ExcludeResourceRules, path.Child("excludeResourceRules")),
		objects:    compileLiteralSelector(b, in.ObjectSelector, path.Child("objectSelector")),
		namespaces: compileLiteralSelector(b, in.NamespaceSelector, path.Child("namespaceSelector")),
	}
	if c.namespaces != nil {
		b.Lookup("namespaceSelector")
	}
	if in.MatchPolicy != nil {
		build.OneOf(b, path.Child("matchPolicy"), *in.MatchPolicy, registrationv1.Exact, registrationv1.Equivalent)
		c.exact = *in.MatchPolicy == registrationv1.Exact
	}
	return share(c, in)
}

// compileLiteralSelector compiles a label selector without wildcards. It returns
// nil for one that selects everything.
func compileLiteralSelector(b *build.Builder, in *metav1.LabelSelector, path *field.Path) *Selector {
	if in == nil || len(in.MatchLabels)+len(in.MatchExpressions) == 0 {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(in)
	if err != nil {
		b.Invalid(path, "%v", err)
	}
	return &Selector{expressions: selector}
}

// Widen returns constraints whose rules also hold for these operations.
func (c *Constraints) Widen(operations ...admissionv1.Operation) *Constraints {
	wide := *c
	wide.rules = slices.Clone(c.rules)
	for i := range wide.rules {
		wide.rules[i].addOperations(operations...)
	}
	return &wide
}

// ForTriggers returns the constraints for the triggers of background work. Their
// objectSelector ignores the old object of an UPDATE, since background work
// depends only on what is stored. They match an existing object if they would
// match a CREATE or an UPDATE of it.
func (c *Constraints) ForTriggers() *Constraints {
	forTriggers := *c
	forTriggers.newObjectOnly = true
	forTriggers.triggers = &forTriggers
	return &forTriggers
}

// Check says why the request is not matched, if it is not. A failed lookup is an error.
func (c *Constraints) Check(s *eval.State) (Mismatch, error) {
	if c.triggers != nil && isExisting(s) {
		return checkExisting(s, c.triggers.Check)
	}
	resource := s.Resource
	if c.exact {
		resource = asSent(s.Request)
	}
	switch {
	case !listed(c.rules, s, resource):
		return wrongResource, nil
	case listed(c.exclude, s, resource), s.Sent != nil && anyRule(c.exclude, s.Sent, resource, s.Sent.Subresource):
		return "excludeResourceRules list the request", nil
	}
	if holds, err := c.selectsObject(s); !holds {
		return "objectSelector does not match the object's labels", err
	}
	if holds, err := c.selectsNamespace(s); !holds {
		return "namespaceSelector does not match the namespace's labels", err
	}
	return "", nil
}

// ListsAsSent reports whether a rule lists the request as its client sent it.
func (c *Constraints) ListsAsSent(r *eval.Request) bool {
	return anyRule(c.rules, r, asSent(r), r.Subresource)
}

// SubscribedAsSent is ListsAsSent for subscriptions that name kinds.
func SubscribedAsSent(subscriptions []Subscription, r *eval.Request) bool {
	kind := asSent(r).GroupVersion().WithKind(r.Parent.Kind)
	return slices.ContainsFunc(subscriptions, func(s Subscription) bool {
		return slices.Contains(s.Operations, r.Operation) && s.Matches(kind, r.Subresource)
	})
}

// asSent returns a request's resource, before any conversion by the API server.
func asSent(r *eval.Request) schema.GroupVersionResource {
	resource := r.Resource
	if sent := r.Doc.At("requestResource"); !sent.IsNull() {
		resource.Group, resource.Version = sent.At("group").Str(), sent.At("version").Str()
	}
	return resource
}

func (c *Constraints) selectsObject(s *eval.State) (bool, error) {
	if c.objects == nil {
		return true, nil
	}
	metadata, err := s.SelectedMetadata()
	if err != nil {
		return false, err
	}
	if c.objects.Matches(metadata.At("labels")) {
		return true, nil
	}
	testsOldObject := !c.newObjectOnly && s.Kind == s.Parent && !s.OldObject.IsNull()
	return testsOldObject && c.objects.Matches(s.OldObject.At("metadata", "labels")), nil
}

// selectsNamespace tests a Namespace by its own labels, and holds for any other
// cluster-wide object.
func (c *Constraints) selectsNamespace(s *eval.State) (bool, error) {
	switch {
	case c.namespaces == nil:
		return true, nil
	case s.IsNamespace():
		return c.namespaces.Matches(s.Matched().At("metadata", "labels")), nil
	case s.Namespace == "":
		return true, nil
	default:
		return c.namespaces.MatchesNamespace(s)
	}
}

// Reach returns index keys that cover every request that Check can match.
func (c *Constraints) Reach() (reach []Reach) {
	for _, r := range c.rules {
		for _, name := range r.resources {
			if len(r.operations) > 0 {
				reach = append(reach, Reach{Kind: strings.TrimPrefix(name.resource, "*"), Operations: r.operations})
			}
		}
	}
	return reach
}

// Subscriptions lists the requests that a webhook must be sent.
func (c *Constraints) Subscriptions() (all []Subscription) {
	for _, r := range c.rules {
		operations := slices.DeleteFunc(slices.Clone(r.operations), func(operation admissionv1.Operation) bool { return operation == "" })
		for _, group := range r.groups {
			for _, version := range r.versions {
				for _, name := range r.resources {
					selector := KindSelector{Group: group, Version: version, Resource: name.resource, Subresource: name.subresource}
					all = append(all, Subscription{KindSelector: selector, Operations: operations, Scope: r.scope})
				}
			}
		}
	}
	return all
}

// Lists reports whether a rule names an operation.
func (c *Constraints) Lists(operation admissionv1.Operation) bool {
	return slices.ContainsFunc(c.rules, func(r resourceRule) bool { return slices.Contains(r.operations, operation) })
}

// Reads lists the fields of a request that Check may read, besides its identity.
func (c *Constraints) Reads() (paths [][]string) {
	if c.objects != nil || c.namespaces != nil {
		paths = append(paths, []string{"object", "metadata", "labels"})
	}
	if slices.ContainsFunc(slices.Concat(c.rules, c.exclude), func(r resourceRule) bool { return len(r.names) > 0 }) {
		paths = append(paths, []string{"object", "metadata", "generateName"})
	}
	return paths
}
