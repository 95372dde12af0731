package check

import (
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/pkg/engine"
)

// need is a permission that a policy may use. Its group, resource or verb is * if the policy leaves that open.
type need struct {
	permission
	// by names the policy.
	by string
	// cleanup says that it is the cleanup account's.
	cleanup bool
	// vague says that the policy may well do without, as when it only scans a kind.
	vague bool
}

// needsOf returns what a policy or a global context entry may ask of the API server.
func needsOf(object *unstructured.Unstructured, catalog *cluster.Catalog) (needs []need) {
	accesses := entryAccesses(object)
	if load.ClassOf(object) == load.Policy {
		// A policy that does not compile is reported as unsupported.
		accesses, _ = engine.New(nil, engine.Options{}).Accesses(object)
	}
	base := need{by: titleOf(object), cleanup: kinds.Of(object.GetKind()).Deletes}
	base.namespace = object.GetNamespace()
	for _, access := range accesses {
		verbs := sets.New(access.Verbs...)
		// Sluice lists and watches what it scans, and what it keeps synchronized.
		if access.Scan || verbs.HasAll("update", "delete") {
			verbs.Insert("list", "watch")
		}
		for _, resource := range resourcesOf(access.Kind, catalog) {
			n := base
			n.group, n.resource, n.name = resource.Group, resource.Resource, access.Name
			n.vague = access.Scan || resource.Resource == "*"
			for _, verb := range sets.List(verbs) {
				n.verb = verb
				needs = append(needs, n)
			}
			// To write a role or a binding, one must hold the rights that it grants.
			if resource.Group == rbacv1.GroupName && verbs.HasAny("create", "update") {
				n.group, n.resource, n.name, n.verb, n.vague = "*", "*", "", "*", true
				needs = append(needs, n)
			}
		}
	}
	return needs
}

// resourcesOf returns the resources that a selector names, or a wildcard if it leaves them open.
func resourcesOf(kind engine.KindSelector, catalog *cluster.Catalog) (resources []schema.GroupResource) {
	if glob.HasWildcard(kind.Kind + kind.Resource) {
		if glob.HasWildcard(kind.Group) {
			kind.Group = "*"
		}
		return []schema.GroupResource{{Group: kind.Group, Resource: "*"}}
	}
	for _, served := range catalog.Resolve(kind) {
		resource := served.Resource.GroupResource()
		if served.Subresource != "" {
			resource.Resource += "/" + served.Subresource
		}
		if !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	return resources
}

// entryAccesses returns what a global context entry reads.
func entryAccesses(entry *unstructured.Unstructured) []engine.Access {
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(entry.Object, append([]string{"spec"}, fields...)...)
		return value
	}
	if resource := text("kubernetesResource", "resource"); resource != "" {
		kind := engine.KindSelector{Group: text("kubernetesResource", "group"), Version: "*", Resource: resource}
		return []engine.Access{{Kind: kind, Verbs: []string{"list", "watch"}}}
	}
	path, ok := apipath.Parse(text("apiCall", "urlPath"))
	if !ok {
		return nil
	}
	verb := "get"
	if text("apiCall", "method") == http.MethodPost {
		verb = "create"
	} else if path.IsCollection() {
		verb = "list"
	}
	kind := engine.KindSelector{Group: path.Resource.Group, Version: "*", Resource: path.Resource.Resource, Subresource: path.Subresource}
	return []engine.Access{{Kind: kind, Verbs: []string{verb}, Name: path.Name}}
}

// within returns the part of a granted permission that meets the need, if there is one.
func (n need) within(granted permission) (permission, bool) {
	used := granted
	if n.group != "*" {
		used.group = n.group
	}
	if n.resource != "*" {
		used.resource = n.resource
	}
	overlaps := func(a, b string) bool { return a == "" || b == "" || a == b }
	return used, granted.covers(used) && (n.verb == "*" || n.verb == granted.verb) &&
		overlaps(n.namespace, granted.namespace) && overlaps(n.name, granted.name)
}

// narrow returns as little of a permission as the need takes.
func (n need) narrow(p permission) permission {
	if n.namespace != "" {
		p.namespace = n.namespace
	}
	if n.name != "" && p.verb != "create" && p.verb != "list" && p.verb != "watch" {
		p.name = n.name
	}
	return p
}

func titleOf(object *unstructured.Unstructured) string {
	return Object{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}.title()
}
