package submission

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// aggregateLabel is the label that aggregates a ClusterRole into Sluice's own.
const aggregateLabel = "rbac.sluice.dev/aggregate"

// access is what a rule touches. A namespace or name that is not literal stands for all.
type access struct {
	eval.APIResource
	subresource, namespace, name string
}

func (a access) attributes(verb string) authorizationv1.ResourceAttributes {
	out := authorizationv1.ResourceAttributes{
		Verb: verb, Group: a.Resource.Group, Version: a.Resource.Version, Resource: a.Resource.Resource, Subresource: a.subresource,
	}
	if a.Namespaced && isLiteral(a.namespace) {
		out.Namespace = a.namespace
	}
	if verb != "create" && isLiteral(a.name) { // a create is authorized before its name is read
		out.Name = a.name
	}
	return out
}

// require refuses the policy unless Sluice has the rights.
func (r *Reviewer) require(ctx context.Context, to access, at *field.Path, prefix string, verbs ...string) {
	verbs = r.deniedVerbs(ctx, to, verbs)
	if len(verbs) == 0 {
		return
	}
	r.Add(field.Forbidden(at, prefix+r.describeDenied(to, verbs)))
	rule := rbacv1.PolicyRule{APIGroups: []string{to.Resource.Group}, Resources: []string{path.Join(to.Resource.Resource, to.subresource)}}
	i := slices.IndexFunc(r.missing, func(m rbacv1.PolicyRule) bool {
		return same(m.APIGroups, rule.APIGroups) && same(m.Resources, rule.Resources)
	})
	if i < 0 {
		i = len(r.missing)
		r.missing = append(r.missing, rule)
	}
	all := slices.Concat(r.missing[i].Verbs, verbs)
	slices.Sort(all)
	r.missing[i].Verbs = slices.Compact(all)
}

// warnIfDenied warns unless Sluice has the rights. A warning must be one line, so
// it does not include a ClusterRole to apply.
func (r *Reviewer) warnIfDenied(ctx context.Context, to access, at *field.Path, purpose string, verbs ...string) {
	verbs = r.deniedVerbs(ctx, to, verbs)
	if len(verbs) > 0 {
		r.WarnAt(at, "%s %s; grant them in a ClusterRole labelled %s=true", r.describeDenied(to, verbs), purpose, aggregateLabel)
	}
}

func (r *Reviewer) describeDenied(to access, verbs []string) string {
	text := fmt.Sprintf("%s requires permissions %s for resource %s",
		r.Username, strings.Join(verbs, ","), path.Join(to.Kind.GroupVersion().String(), to.Kind.Kind, to.subresource))
	if to.Namespaced && to.namespace != "" {
		text += " in namespace " + to.namespace
	}
	return text
}

// deniedVerbs returns those of the verbs that Sluice is not allowed. Most grants
// are cluster-wide, so asking for that first lets one answer serve many rules.
func (r *Reviewer) deniedVerbs(ctx context.Context, to access, verbs []string) []string {
	everywhere := access{APIResource: to.APIResource, subresource: to.subresource}
	return slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool {
		return r.Username == "" || r.allowed(ctx, everywhere.attributes(verb)) || r.allowed(ctx, to.attributes(verb))
	})
}

func (r *Reviewer) allowed(ctx context.Context, attributes authorizationv1.ResourceAttributes) bool {
	if allowed, asked := r.answers[attributes]; asked || r.failure != nil {
		return allowed
	}
	groups := []string{user.AllAuthenticated}
	if namespace, _, err := serviceaccount.SplitUsername(r.Username); err == nil {
		groups = append(serviceaccount.MakeGroupNames(namespace), groups...)
	}
	status, err := r.Cluster.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{User: r.Username, Groups: groups, ResourceAttributes: &attributes})
	if err != nil {
		r.failure = fmt.Errorf("cannot check the right to %s %s: %w", attributes.Verb, attributes.Resource, err)
	}
	r.answers[attributes] = status.Allowed
	return status.Allowed
}

// Grant returns, as YAML, a ClusterRole with the rights for which Check
// refused a policy. It is empty if there are none.
func (r *Reviewer) Grant(policy string) string {
	if len(r.missing) == 0 {
		return ""
	}
	text, _ := yaml.Marshal(map[string]any{ // plain fields always encode
		"apiVersion": rbacv1.SchemeGroupVersion.String(),
		"kind":       "ClusterRole",
		"metadata": map[string]any{
			"name":   "sluice:" + cmp.Or(r.Namespace, "cluster") + ":" + policy,
			"labels": map[string]string{r.grantLabel: "true"},
		},
		"rules": r.missing,
	})
	return string(text)
}
