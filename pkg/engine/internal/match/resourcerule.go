package match

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// resourceRule matches a request if each of its lists has an entry that matches.
type resourceRule struct {
	groups, versions []string
	resources        []resourceName
	// operations includes "" whenever it includes CREATE. A background scan has no
	// operation, and counts as a CREATE.
	operations []admissionv1.Operation
	names      []string
	scope      registrationv1.ScopeType
}

type resourceName struct{ resource, subresource string }

var everyOperation = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect, ""}

func compileResourceRules(b *build.Builder, in []registrationv1.NamedRuleWithOperations, path *field.Path) []resourceRule {
	rules := make([]resourceRule, len(in))
	for i := range in {
		written, at := &in[i], path.Index(i)
		r := resourceRule{groups: written.APIGroups, versions: written.APIVersions, names: written.ResourceNames}
		for j, name := range written.Resources {
			resource, subresource, _ := strings.Cut(name, "/")
			// The API server would refuse the whole webhook configuration, other policies' rules included.
			if resource == "" || strings.Contains(subresource, "/") {
				b.Invalid(at.Child("resources").Index(j), "%q is neither a resource nor resource/subresource", name)
			}
			r.resources = append(r.resources, resourceName{resource, subresource})
		}
		for j, operation := range written.Operations {
			build.OneOf(b, at.Child("operations").Index(j), operation,
				registrationv1.OperationAll, registrationv1.Create, registrationv1.Update, registrationv1.Delete, registrationv1.Connect)
			switch operation {
			case registrationv1.OperationAll:
				r.addOperations(everyOperation...)
			case registrationv1.Create:
				r.addOperations(admissionv1.Create, "")
			default:
				r.addOperations(admissionv1.Operation(operation))
			}
		}
		if written.Scope != nil && *written.Scope != registrationv1.AllScopes {
			r.scope = *written.Scope
			build.OneOf(b, at.Child("scope"), r.scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
		}
		rules[i] = r
	}
	return rules
}

func (r *resourceRule) addOperations(operations ...admissionv1.Operation) {
	for _, operation := range operations {
		if !slices.Contains(r.operations, operation) {
			r.operations = append(slices.Clip(r.operations), operation)
		}
	}
}

// listed reports whether one of the rules lists the request. A request on a
// subresource that changes a Pod, such as ephemeralcontainers, is also listed by a
// rule for Pods.
func listed(rules []resourceRule, s *eval.State, resource schema.GroupVersionResource) bool {
	return anyRule(rules, s.Request, resource, s.Subresource) || s.CountsAsPod() && anyRule(rules, s.Request, resource, "")
}

func anyRule(rules []resourceRule, request *eval.Request, resource schema.GroupVersionResource, subresource string) bool {
	for i := range rules {
		if rules[i].matches(request, resource, subresource) {
			return true
		}
	}
	return false
}

func (r *resourceRule) matches(request *eval.Request, resource schema.GroupVersionResource, subresource string) bool {
	listsResource := slices.ContainsFunc(r.resources, func(n resourceName) bool {
		return covers(n.resource, resource.Resource) && covers(n.subresource, subresource)
	})
	return listsResource &&
		slices.Contains(r.operations, request.Operation) &&
		anyCovers(r.groups, resource.Group) &&
		anyCovers(r.versions, resource.Version) &&
		(r.scope == "" || (r.scope == registrationv1.ClusterScope) == (request.ObjectNamespace() == "")) &&
		(len(r.names) == 0 || r.matchesName(request))
}

// matchesName reports whether resourceNames lists the object. An object that has
// no name yet matches if its generateName starts with one of the names.
func (r *resourceRule) matchesName(request *eval.Request) bool {
	if request.Name != "" {
		return slices.Contains(r.names, request.Name)
	}
	generated := request.Matched().At("metadata", "generateName").Str()
	return generated != "" && slices.ContainsFunc(r.names, func(name string) bool { return strings.HasPrefix(generated, name) })
}

func covers(pattern, name string) bool { return pattern == "*" || pattern == name }

func anyCovers(patterns []string, name string) bool {
	return slices.Contains(patterns, name) || slices.Contains(patterns, "*")
}
