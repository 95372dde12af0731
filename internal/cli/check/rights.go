package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/work/cleanup"
)

// Right is one that Kyverno has, and that Sluice would lack once Kyverno's release is gone.
type Right struct {
	// Cleanup says that it is for the cleanup account.
	Cleanup bool `json:"cleanup,omitempty"`
	// Namespace is set if Kyverno has it only there.
	Namespace string            `json:"namespace,omitempty"`
	Rule      rbacv1.PolicyRule `json:"rule"`
	// NeededBy names what may use it. A right that nothing uses does not block.
	NeededBy []string `json:"neededBy,omitempty"`
}

func (r Right) String() string {
	resource := schema.GroupResource{Group: r.Rule.APIGroups[0], Resource: r.Rule.Resources[0]}
	text := strings.Join(r.Rule.Verbs, ", ") + " " + resource.String()
	if len(r.Rule.ResourceNames) > 0 {
		text += " named " + r.Rule.ResourceNames[0]
	}
	if r.Namespace != "" {
		text += " in the namespace " + r.Namespace
	}
	return text
}

// checkRights finds the rights that Sluice would lack.
func (r *Report) checkRights(ctx context.Context, client *cluster.Client, kyverno *release, sluice *installed, needs []need) error {
	now, err := readRBAC(ctx, client.Typed())
	if err != nil {
		return err
	}
	later := now.without(kyverno.owns)
	if !slices.ContainsFunc(later.bindings, func(b rbacv1.RoleBinding) bool {
		return b.Namespace == "" && slices.Contains(b.Subjects, subjectOf(sluice.account))
	}) {
		if later, err = later.withDefaults(sluice.account.Namespace); err != nil {
			return err
		}
	}

	expiring, err := ttlNeeds(ctx, client, now.grantsTo(kyverno.account(handover.Cleanup)))
	if err != nil {
		return err
	}
	needs = append(needs, expiring...)
	lost := func(later *rbac) []Right {
		main := gap{kyverno: kyverno, sluice: sluice.account, kept: later.grantsTo(sluice.account)}
		main.add(now, handover.Admission, handover.Background, handover.Reports)
		deleting := gap{kyverno: kyverno, sluice: sluice.cleanupAccount(), kept: later.grantsTo(sluice.cleanupAccount()), cleanup: true}
		deleting.add(now, handover.Cleanup)
		return append(main.lost(needs), deleting.lost(needs)...)
	}
	r.Rights = lost(later)
	// New values replace the roles that earlier ones made, so they must not count on those.
	r.chartRights = lost(later.without(func(role *metav1.ObjectMeta) bool {
		return role.Name == "sluice:extra-rules" || role.Name == "sluice:cleanup-rules"
	}))
	r.Roles, err = rolesFor(r.Rights, sluice)
	for _, right := range r.Rights {
		if len(right.NeededBy) > 0 {
			r.block(right.Namespace == "", "the account %s would lack the right to %s, for %s; apply the roles that sluice check --cluster prints",
				sluice.accountFor(right).Name, right, some(right.NeededBy))
		}
	}
	return err
}

// ttlNeeds returns what it takes to expire the labelled objects that an account with some grants may delete.
func ttlNeeds(ctx context.Context, client *cluster.Client, grants []grant) (needs []need, _ error) {
	expiring, err := Expiring(ctx, client, func(resource schema.GroupResource) bool {
		return covered(grants, permission{group: resource.Group, resource: resource.Resource, verb: "delete"})
	})
	for _, resource := range expiring {
		for _, verb := range []string{"list", "watch", "delete"} {
			p := permission{group: resource.Group, resource: resource.Resource, verb: verb}
			needs = append(needs, need{permission: p, by: "objects labelled " + cleanup.TTLLabel, cleanup: true})
		}
	}
	return needs, err
}

// gap compares one of Sluice's accounts with those of Kyverno's that it replaces.
type gap struct {
	kyverno *release
	sluice  types.NamespacedName
	cleanup bool
	// had are Kyverno's grants, and kept are those that Sluice will be left with.
	had  []kyvernoGrant
	kept []grant
}

// kyvernoGrant is a permission of Kyverno's, and whether it was added to the chart's own.
type kyvernoGrant struct {
	permission
	added bool
}

func (g *gap) add(now *rbac, controllers ...handover.Role) {
	for _, controller := range controllers {
		for _, granted := range now.grantsTo(g.kyverno.account(controller)) {
			// What it has in its own namespace is for its certificates and Leases.
			if granted.namespace != g.kyverno.namespace && !covered(g.kept, granted.permission) {
				g.had = append(g.had, kyvernoGrant{granted.permission, g.kyverno.isAdded(controller, granted)})
			}
		}
	}
}

func covered(grants []grant, p permission) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.covers(p) })
}

// lost returns the rights that policies use, and those that somebody added for Kyverno.
// Most of the chart's own rights are for Kyverno's machinery, so they count only
// if a policy plainly uses them.
func (g *gap) lost(needs []need) []Right {
	users := map[permission]sets.Set[string]{}
	for _, granted := range g.had {
		if granted.added && granted.resource != "*" && users[granted.permission] == nil {
			users[granted.permission] = sets.New[string]()
		}
		for _, n := range needs {
			used, ok := n.within(granted.permission)
			if !ok || n.cleanup != g.cleanup || n.vague && !granted.added || covered(g.kept, used) {
				continue
			}
			if users[used] == nil {
				users[used] = sets.New[string]()
			}
			if !g.meets(n, used) {
				users[used].Insert(n.by)
			}
		}
	}
	return rightsOf(users, g.cleanup)
}

// meets reports whether Sluice has a narrower right than Kyverno's, which is enough for a need. A policy's
// text seldom says in which namespace it gets an object, so a grant in any but Sluice's own counts for that.
func (g *gap) meets(n need, used permission) bool {
	wanted := n.narrow(used)
	return slices.ContainsFunc(g.kept, func(kept grant) bool {
		if wanted.verb == "get" && wanted.name != "" && wanted.namespace == "" && kept.namespace != g.sluice.Namespace {
			kept.namespace = ""
		}
		return kept.covers(wanted)
	})
}

// isMachinery reports whether an API group holds what a policy engine keeps about itself.
func isMachinery(group string) bool {
	return strings.HasSuffix(group, "kyverno.io") || slices.Contains([]string{"wgpolicyk8s.io", "openreports.io", "admissionregistration.k8s.io"}, group)
}

// rightsOf joins the verbs on each resource, those that are needed apart from the others.
func rightsOf(users map[permission]sets.Set[string], cleanup bool) []Right {
	type key struct {
		permission
		needed bool
	}
	rights, positions := []Right{}, map[key]int{}
	for _, p := range slices.SortedFunc(maps.Keys(users), func(a, b permission) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.group, b.group),
			cmp.Compare(a.resource, b.resource), cmp.Compare(a.name, b.name), cmp.Compare(a.verb, b.verb))
	}) {
		k := key{p, len(users[p]) > 0}
		k.verb = ""
		if _, found := positions[k]; !found {
			positions[k] = len(rights)
			rule := rbacv1.PolicyRule{APIGroups: []string{p.group}, Resources: []string{p.resource}}
			if p.name != "" {
				rule.ResourceNames = []string{p.name}
			}
			rights = append(rights, Right{Cleanup: cleanup, Namespace: p.namespace, Rule: rule})
		}
		right := &rights[positions[k]]
		right.Rule.Verbs = append(right.Rule.Verbs, p.verb)
		right.NeededBy = sets.List(sets.New(right.NeededBy...).Union(users[p]))
	}
	return rights
}

func subjectOf(account types.NamespacedName) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
}

// rolesFor returns a manifest that grants the rights. It has a ClusterRole for each
// account, and a Role with its binding for each namespace that a right is limited to.
func rolesFor(rights []Right, sluice *installed) (string, error) {
	var documents []string
	for len(rights) > 0 {
		first := rights[0]
		var rules []rbacv1.PolicyRule
		for len(rights) > 0 && rights[0].Cleanup == first.Cleanup && rights[0].Namespace == first.Namespace {
			rules, rights = append(rules, rights[0].Rule), rights[1:]
		}
		name, label := "sluice:from-kyverno", "rbac.sluice.dev/aggregate"
		if first.Cleanup {
			name, label = "sluice:cleanup-from-kyverno", "rbac.sluice.dev/aggregate-to-cleanup"
		}
		// The name differs with the rules, so that applying a later manifest never takes an earlier one's away.
		name += "-" + shortHash(fmt.Sprint(rules))
		objects := []map[string]any{{
			"kind": "ClusterRole", "metadata": map[string]any{"name": name, "labels": map[string]string{label: "true"}}, "rules": rules,
		}}
		if first.Namespace != "" {
			metadata := map[string]any{"name": name, "namespace": first.Namespace}
			objects = []map[string]any{{"kind": "Role", "metadata": metadata, "rules": rules}, {
				"kind": "RoleBinding", "metadata": metadata, "subjects": []rbacv1.Subject{subjectOf(sluice.accountFor(first))},
				"roleRef": rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			}}
		}
		for _, object := range objects {
			object["apiVersion"] = rbacv1.SchemeGroupVersion.String()
			text, err := yaml.Marshal(object)
			if err != nil {
				return "", err
			}
			documents = append(documents, string(text))
		}
	}
	return strings.Join(documents, "---\n"), nil
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:3])
}

// some names the first few of a list.
func some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
