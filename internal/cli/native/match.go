package native

import (
	"cmp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// criteria are a policy's matchConstraints or a binding's matchResources, with
// the defaults that an API server gives them. The zero value matches everything.
type criteria registrationv1.MatchResources

var _ matching.MatchCriteria = (*criteria)(nil)

func (c *criteria) GetParsedNamespaceSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(cmp.Or(c.NamespaceSelector, &metav1.LabelSelector{}))
}

func (c *criteria) GetParsedObjectSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(cmp.Or(c.ObjectSelector, &metav1.LabelSelector{}))
}

func (c *criteria) GetMatchResources() registrationv1.MatchResources {
	resources := registrationv1.MatchResources(*c)
	resources.MatchPolicy = cmp.Or(c.MatchPolicy, new(registrationv1.Equivalent))
	return resources
}

// matches also returns the kind, at the version that a rule asks for. Every version
// that a rule names counts as served, since files cannot tell which are.
func (c *criteria) matches(r *request) (bool, schema.GroupVersionKind, error) {
	resource, kind := r.GetResource(), r.GetKind()
	equivalents := runtime.NewEquivalentResourceRegistry()
	for _, rule := range slices.Concat(c.ResourceRules, c.ExcludeResourceRules) {
		for _, version := range rule.APIVersions {
			equivalents.RegisterKindFor(resource.GroupResource().WithVersion(version), r.GetSubresource(), kind.GroupKind().WithVersion(version))
		}
	}
	matched, _, asKind, err := r.matcher.Matches(r.Attributes, &admission.RuntimeObjectInterfaces{EquivalentResourceMapper: equivalents}, c)
	return matched, asKind, err
}

// subscriptions name the kinds that apply --cluster lists.
func (c *criteria) subscriptions() (all []engine.Subscription) {
	for _, rule := range c.ResourceRules {
		for _, group := range rule.APIGroups {
			for _, version := range rule.APIVersions {
				for _, name := range rule.Resources {
					resource, subresource, _ := strings.Cut(name, "/")
					selector := engine.KindSelector{Group: group, Version: version, Resource: resource, Subresource: subresource}
					all = append(all, engine.Subscription{KindSelector: selector})
				}
			}
		}
	}
	return all
}

// checkCriteria refuses what would match nothing unnoticed, and completes rules that have no operations.
func (l *loader) checkCriteria(d manifest.Document, path *field.Path, c *criteria) field.ErrorList {
	problems := slices.Concat(
		checkSelector(path.Child("namespaceSelector"), c.NamespaceSelector),
		checkSelector(path.Child("objectSelector"), c.ObjectSelector),
		oneOf(path.Child("matchPolicy"), c.MatchPolicy, registrationv1.Exact, registrationv1.Equivalent),
	)
	for i := range c.ResourceRules {
		rule, at := &c.ResourceRules[i], path.Child("resourceRules").Index(i)
		if len(rule.Operations) == 0 {
			l.warn(d, at.String(), "%s is missing, so a cluster would refuse it; every operation is assumed", at.Child("operations"))
			rule.Operations = []registrationv1.OperationType{registrationv1.OperationAll}
		}
		problems = append(problems, checkRule(at, rule)...)
	}
	for i := range c.ExcludeResourceRules {
		problems = append(problems, checkRule(path.Child("excludeResourceRules").Index(i), &c.ExcludeResourceRules[i])...)
	}
	return problems
}

func checkRule(path *field.Path, rule *registrationv1.NamedRuleWithOperations) (problems field.ErrorList) {
	require := func(name string, length int) {
		if length == 0 {
			problems = append(problems, field.Required(path.Child(name), ""))
		}
	}
	require("apiGroups", len(rule.APIGroups))
	require("apiVersions", len(rule.APIVersions))
	require("resources", len(rule.Resources))
	require("operations", len(rule.Operations))
	for i, operation := range rule.Operations {
		problems = append(problems, oneOf(path.Child("operations").Index(i), &operation,
			registrationv1.OperationAll, registrationv1.Create, registrationv1.Update, registrationv1.Delete, registrationv1.Connect)...)
	}
	return append(problems, oneOf(path.Child("scope"), rule.Scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)...)
}
