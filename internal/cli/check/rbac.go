package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/deploy"
	"sluice.dev/sluice/internal/policy/manifest"
)

// rbac is a cluster's roles and bindings. The authorizer cannot say what an account
// will be left with once some of them are gone, so they are evaluated here.
type rbac struct {
	// roles holds Roles too, and bindings holds ClusterRoleBindings too. The namespace tells them apart.
	roles    []rbacv1.ClusterRole
	bindings []rbacv1.RoleBinding
}

func readRBAC(ctx context.Context, client kubernetes.Interface) (*rbac, error) {
	api, all, r := client.RbacV1(), metav1.ListOptions{}, &rbac{}
	clusterRoles, err := api.ClusterRoles().List(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("list ClusterRoles: %w", err)
	}
	r.roles = clusterRoles.Items
	roles, err := api.Roles("").List(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("list Roles: %w", err)
	}
	for _, role := range roles.Items {
		r.roles = append(r.roles, rbacv1.ClusterRole{ObjectMeta: role.ObjectMeta, Rules: role.Rules})
	}
	bindings, err := api.RoleBindings("").List(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("list RoleBindings: %w", err)
	}
	r.bindings = bindings.Items
	clusterBindings, err := api.ClusterRoleBindings().List(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("list ClusterRoleBindings: %w", err)
	}
	for _, binding := range clusterBindings.Items {
		r.bindings = append(r.bindings, rbacv1.RoleBinding(binding))
	}
	return r, nil
}

// withDefaults returns the roles and bindings as they will be once Sluice is installed in a namespace.
func (r *rbac) withDefaults(namespace string) (*rbac, error) {
	text := strings.ReplaceAll(string(deploy.RBAC), "namespace: sluice", "namespace: \""+namespace+"\"")
	documents, err := manifest.Parse("rbac.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	installed := &rbac{slices.Clone(r.roles), slices.Clone(r.bindings)}
	for _, d := range documents {
		var into any
		switch d.Object.GetKind() {
		case "Role", "ClusterRole":
			installed.roles = append(installed.roles, rbacv1.ClusterRole{})
			into = &installed.roles[len(installed.roles)-1]
		case "RoleBinding", "ClusterRoleBinding":
			installed.bindings = append(installed.bindings, rbacv1.RoleBinding{})
			into = &installed.bindings[len(installed.bindings)-1]
		default:
			continue
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object.Object, into); err != nil {
			return nil, err
		}
	}
	return installed, nil
}

// without returns what is left once some objects are deleted.
func (r *rbac) without(deleted func(*metav1.ObjectMeta) bool) *rbac {
	return &rbac{
		roles:    slices.DeleteFunc(slices.Clone(r.roles), func(role rbacv1.ClusterRole) bool { return deleted(&role.ObjectMeta) }),
		bindings: slices.DeleteFunc(slices.Clone(r.bindings), func(b rbacv1.RoleBinding) bool { return deleted(&b.ObjectMeta) }),
	}
}

// permission is one verb on one resource. An empty name or namespace stands for all.
type permission struct{ namespace, group, resource, name, verb string }

// covers reports whether whoever has p has other too.
func (p permission) covers(other permission) bool {
	_, subresource, _ := strings.Cut(other.resource, "/")
	return (p.namespace == "" || p.namespace == other.namespace) && (p.name == "" || p.name == other.name) &&
		(p.group == "*" || p.group == other.group) && p.verb == other.verb &&
		(p.resource == "*" || p.resource == other.resource || p.resource == "*/"+subresource)
}

// grant is a permission, and the role that gives it.
type grant struct {
	permission
	role *rbacv1.ClusterRole
}

// grantsTo returns what the bindings of a ServiceAccount give it.
func (r *rbac) grantsTo(account types.NamespacedName) (grants []grant) {
	for i := range r.bindings {
		binding := &r.bindings[i]
		if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return names(s, binding.Namespace, account) }) {
			continue
		}
		bound := types.NamespacedName{Name: binding.RoleRef.Name}
		if binding.RoleRef.Kind == "Role" {
			bound.Namespace = binding.Namespace
		}
		isBound := func(role *rbacv1.ClusterRole) bool {
			return role.Namespace == bound.Namespace && role.Name == bound.Name
		}
		for _, role := range r.leaves(isBound, sets.New[*rbacv1.ClusterRole]()) {
			for _, rule := range role.Rules {
				for _, p := range permissionsOf(rule, binding.Namespace) {
					grants = append(grants, grant{p, role})
				}
			}
		}
	}
	return grants
}

// names reports whether the subject of a binding in a namespace stands for a ServiceAccount.
func names(subject rbacv1.Subject, namespace string, account types.NamespacedName) bool {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		if subject.Namespace != "" {
			namespace = subject.Namespace
		}
		return namespace == account.Namespace && subject.Name == account.Name
	case rbacv1.UserKind:
		return subject.Name == "system:serviceaccount:"+account.Namespace+":"+account.Name
	default:
		return slices.Contains([]string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace}, subject.Name)
	}
}

// leaves returns the selected roles, with each aggregated one replaced by those that it aggregates.
func (r *rbac) leaves(selected func(*rbacv1.ClusterRole) bool, seen sets.Set[*rbacv1.ClusterRole]) (found []*rbacv1.ClusterRole) {
	for i := range r.roles {
		role := &r.roles[i]
		if seen.Has(role) || !selected(role) {
			continue
		}
		seen.Insert(role)
		if role.AggregationRule == nil {
			found = append(found, role)
			continue
		}
		for _, written := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			if err != nil {
				continue // It aggregates nothing in the cluster either.
			}
			isPart := func(part *rbacv1.ClusterRole) bool {
				return part.Namespace == "" && selector.Matches(labels.Set(part.Labels))
			}
			found = append(found, r.leaves(isPart, seen)...)
		}
	}
	return found
}

// permissionsOf spells the verb * out, so that a role which lists every verb is seen to equal it.
func permissionsOf(rule rbacv1.PolicyRule, namespace string) (permissions []permission) {
	objects := rule.ResourceNames
	if len(objects) == 0 {
		objects = []string{""}
	}
	for _, group := range rule.APIGroups {
		verbs := rule.Verbs
		if slices.Contains(verbs, rbacv1.VerbAll) {
			verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete"}
			if group == rbacv1.GroupName || group == rbacv1.APIGroupAll {
				verbs = append(verbs, "bind", "escalate")
			}
		}
		for _, resource := range rule.Resources {
			for _, name := range objects {
				for _, verb := range verbs {
					permissions = append(permissions, permission{namespace, group, resource, name, verb})
				}
			}
		}
	}
	return permissions
}
