package rights

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxRulesBytes limits the rules of a generated Role that are analysed. It is more
// than the API server stores for a Role. CEL variables that refer to one another
// can expand to far more.
const maxRulesBytes = 2 << 20

// checkEscalation prevents privilege escalation through Roles, RoleBindings and
// policies. Their content is checked against the rights of whoever writes them.
// For a policy that is Sluice, or the requester whose object it mutates, so the
// same check is made here against the policy's author.
func (c *checker) checkEscalation(ctx context.Context, need Need, written schema.GroupResource) {
	covers := func(group, resource string) bool {
		return (written.Group == wildcard || written.Group == group) && (written.Resource == wildcard || written.Resource == resource)
	}
	if mayBePolicy(written) {
		c.refuse(need, everythingIn(c.namespace), "what it writes may be a policy, which would run with someone else's rights")
		return
	}
	if covers(rbacv1.GroupName, "roles") {
		c.checkRole(ctx, need)
	}
	if covers(rbacv1.GroupName, "rolebindings") {
		c.checkBinding(ctx, need)
	}
}

// mayBePolicy reports whether a resource, which may have wildcards, covers a kind of policy.
func mayBePolicy(r schema.GroupResource) bool {
	inGroup := slices.Contains([]string{wildcard, kyvernov1.GroupName, policiesv1.GroupName}, r.Group)
	return inGroup && (r.Resource == wildcard || strings.HasSuffix(r.Resource, "policies"))
}

func (c *checker) checkRole(ctx context.Context, need Need) {
	escalate := right{Verb: "escalate", Group: rbacv1.GroupName, Resource: "roles", Namespace: c.namespace}
	if c.allowed(ctx, escalate) {
		return
	}
	rules, known := literalField[[]rbacv1.PolicyRule](need.Object, "rules")
	if !known {
		c.refuse(need, escalate, "without that right, a policy can only generate a Role whose rules it spells out")
	} else if missing, found := c.firstMissing(ctx, rules); found {
		c.refuse(need, missing, "the Role would grant that right")
	}
}

func (c *checker) checkBinding(ctx context.Context, need Need) {
	bind := func(resource, name string) right {
		return right{Verb: "bind", Group: rbacv1.GroupName, Resource: resource, Name: name, Namespace: c.namespace}
	}
	ref, known := literalField[rbacv1.RoleRef](need.Object, "roleRef")
	if !known || ref.Name == "" {
		for _, resource := range []string{"clusterroles", "roles"} {
			if !c.allowed(ctx, bind(resource, "")) {
				c.refuse(need, bind(resource, ""), "without that right, a policy can only generate a RoleBinding whose roleRef it spells out")
				return
			}
		}
		return
	}
	wanted := bind("clusterroles", ref.Name)
	role := eval.Ref{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: ref.Name}
	if ref.Kind != role.Kind {
		wanted.Resource, role.Kind, role.Namespace = "roles", "Role", c.namespace
	}
	if c.allowed(ctx, wanted) {
		return
	}
	stored := c.get(ctx, role)
	if stored == nil {
		if role.Kind != "Role" || !c.generatesRole(ref.Name) { // which has a check of its own
			c.refuse(need, wanted, "without that right, the role must exist and hold only rights that the author has")
		}
		return
	}
	// A stored role is valid, so neither step fails.
	object, _ := value.From(stored)
	var rules []rbacv1.PolicyRule
	_ = utiljson.Unmarshal(object.At("rules").AppendJSON(nil), &rules)
	if missing, found := c.firstMissing(ctx, rules); found {
		c.refuse(need, missing, "the RoleBinding would grant that right")
	}
}

func (c *checker) generatesRole(name string) bool {
	return slices.ContainsFunc(c.needs, func(need Need) bool {
		return !need.Object.IsNull() && need.Name == name && need.Kind.Group == rbacv1.GroupName && need.Kind.Kind == "Role"
	})
}

// firstMissing returns a right that rules grant in the namespace, and that the author lacks.
func (c *checker) firstMissing(ctx context.Context, rules []rbacv1.PolicyRule) (missing right, found bool) {
	for _, rule := range rules {
		names := distinct(rule.ResourceNames)
		if len(names) == 0 {
			names = []string{""}
		}
		resources, verbs := distinct(rule.Resources), distinct(rule.Verbs)
		for _, group := range distinct(rule.APIGroups) {
			for _, text := range resources {
				resource, subresource, _ := strings.Cut(text, "/")
				for _, verb := range verbs {
					for _, name := range names {
						granted := right{Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name, Namespace: c.namespace}
						if !c.allowed(ctx, granted) {
							return granted, true
						}
					}
				}
			}
		}
	}
	return right{}, false
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// literalField decodes a top-level field of an object. known is false if any part
// of the field is computed. As in the API server, keys are case-sensitive.
func literalField[T any](object value.Value, key string) (decoded T, known bool) {
	member, found := object.Get(key)
	if !found || member.IsNull() || !hasLiteralKeys(object) || member.Size(maxRulesBytes) > maxRulesBytes {
		return decoded, false
	}
	text := member.AppendJSON(nil)
	known = isLiteral(string(text)) && utiljson.Unmarshal(text, &decoded) == nil
	return decoded, known
}
