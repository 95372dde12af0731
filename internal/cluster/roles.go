package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/notify"
)

const bySubject = "subject"

// Roles returns, sorted, the Roles (namespace:name) bound to a user anywhere,
// and the ClusterRoles bound cluster-wide or in one namespace.
func (c *Client) Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error) {
	subjects := []string{userKey(user.Username)}
	for _, group := range user.Groups {
		subjects = append(subjects, groupKey(group))
	}
	found, err := c.bindings.of(ctx, subjects)
	if err != nil {
		return nil, nil, fmt.Errorf("read role bindings: %w", err)
	}
	for _, object := range found {
		switch b := bindingOf(object); {
		case b.role.Kind == "Role":
			roles = append(roles, b.namespace+":"+b.role.Name)
		case b.namespace == "" || b.namespace == namespace:
			clusterRoles = append(clusterRoles, b.role.Name)
		}
	}
	slices.Sort(roles)
	slices.Sort(clusterRoles)
	return slices.Compact(roles), slices.Compact(clusterRoles), nil
}

// bindings finds RoleBindings and ClusterRoleBindings by subject. Few policies
// ask about roles, so nothing is cached until one does.
type bindings struct {
	client    rbacclient.RbacV1Interface
	informers [2]cache.SharedIndexInformer
	wanted    chan struct{}
}

func newBindings(client rbacclient.RbacV1Interface) *bindings {
	b := &bindings{client: client, wanted: make(chan struct{}, 1), informers: [...]cache.SharedIndexInformer{
		NewInformer(client.RoleBindings(metav1.NamespaceAll), &rbacv1.RoleBinding{}, nil),
		NewInformer(client.ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{}, nil),
	}}
	for _, informer := range b.informers {
		// This fails only for a stopped informer, or a name in use.
		_ = informer.AddIndexers(cache.Indexers{bySubject: func(object any) ([]string, error) {
			return bindingOf(object).subjectKeys(), nil
		}})
	}
	return b
}

func (b *bindings) run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-b.wanted:
	}
	var group sync.WaitGroup
	for _, informer := range b.informers {
		group.Go(func() { informer.RunWithContext(ctx) })
	}
	group.Wait()
}

// of returns the bindings that name any of the subjects, some perhaps twice.
func (b *bindings) of(ctx context.Context, subjects []string) ([]any, error) {
	var found []any
	for _, informer := range b.informers {
		if !informer.HasSynced() {
			notify.Send(b.wanted)
			return b.live(ctx, subjects)
		}
		for _, subject := range subjects {
			objects, err := informer.GetIndexer().ByIndex(bySubject, subject)
			if err != nil {
				return nil, err
			}
			found = append(found, objects...)
		}
	}
	return found, nil
}

func (b *bindings) live(ctx context.Context, subjects []string) ([]any, error) {
	namespaced, err := b.client.RoleBindings(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	clusterWide, err := b.client.ClusterRoleBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var all []any
	for i := range namespaced.Items {
		all = append(all, &namespaced.Items[i])
	}
	for i := range clusterWide.Items {
		all = append(all, &clusterWide.Items[i])
	}
	return slices.DeleteFunc(all, func(object any) bool {
		return !slices.ContainsFunc(bindingOf(object).subjectKeys(), func(key string) bool { return slices.Contains(subjects, key) })
	}), nil
}

// binding is what the two kinds of binding have in common.
type binding struct {
	namespace string
	role      rbacv1.RoleRef
	subjects  []rbacv1.Subject
}

func bindingOf(object any) binding {
	switch b := object.(type) {
	case *rbacv1.RoleBinding:
		return binding{b.Namespace, b.RoleRef, b.Subjects}
	case *rbacv1.ClusterRoleBinding:
		return binding{"", b.RoleRef, b.Subjects}
	default:
		return binding{}
	}
}

func (b binding) subjectKeys() []string {
	keys := make([]string, 0, len(b.subjects))
	for _, subject := range b.subjects {
		switch subject.Kind {
		case rbacv1.UserKind:
			keys = append(keys, userKey(subject.Name))
		case rbacv1.GroupKind:
			keys = append(keys, groupKey(subject.Name))
		case rbacv1.ServiceAccountKind:
			keys = append(keys, userKey("system:serviceaccount:"+cmp.Or(subject.Namespace, b.namespace)+":"+subject.Name))
		}
	}
	return keys
}

func userKey(name string) string  { return "user/" + name }
func groupKey(name string) string { return "group/" + name }
