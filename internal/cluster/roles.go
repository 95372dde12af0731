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
	for _, b := range found {
		switch {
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
	// listing is held by the one request that reads the bindings live.
	listing chan struct{}
}

func newBindings(client rbacclient.RbacV1Interface) *bindings {
	b := &bindings{client: client, wanted: make(chan struct{}, 1), listing: make(chan struct{}, 1), informers: [...]cache.SharedIndexInformer{
		NewTransformingInformer(ListWatch(client.RoleBindings(metav1.NamespaceAll), nil), &rbacv1.RoleBinding{}, trimBinding),
		NewTransformingInformer(ListWatch(client.ClusterRoleBindings(), nil), &rbacv1.ClusterRoleBinding{}, trimBinding),
	}}
	for _, informer := range b.informers {
		// This fails only for a stopped informer, or a name in use.
		_ = informer.AddIndexers(cache.Indexers{bySubject: func(object any) ([]string, error) {
			return bindingOf(object).subjectKeys(), nil
		}})
	}
	return b
}

// trimBinding drops a binding's managedFields, annotations and labels, which can be large.
func trimBinding(object any) (any, error) {
	if m, ok := object.(metav1.Object); ok {
		m.SetManagedFields(nil)
		m.SetAnnotations(nil)
		m.SetLabels(nil)
	}
	return object, nil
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
func (b *bindings) of(ctx context.Context, subjects []string) ([]binding, error) {
	if b.synced() {
		return b.cached(subjects)
	}
	notify.Send(b.wanted)
	// The rest of a burst waits here, and usually finds the cache filled by then.
	select {
	case b.listing <- struct{}{}:
		defer func() { <-b.listing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if b.synced() {
		return b.cached(subjects)
	}
	return b.live(ctx, subjects)
}

func (b *bindings) synced() bool { return b.informers[0].HasSynced() && b.informers[1].HasSynced() }

func (b *bindings) cached(subjects []string) ([]binding, error) {
	var found []binding
	for _, informer := range b.informers {
		for _, subject := range subjects {
			objects, err := informer.GetIndexer().ByIndex(bySubject, subject)
			if err != nil {
				return nil, err
			}
			for _, object := range objects {
				found = append(found, bindingOf(object))
			}
		}
	}
	return found, nil
}

func (b *bindings) live(ctx context.Context, subjects []string) ([]binding, error) {
	var found []binding
	keep := func(candidate binding) {
		if slices.ContainsFunc(candidate.subjectKeys(), func(key string) bool { return slices.Contains(subjects, key) }) {
			found = append(found, candidate)
		}
	}
	options := metav1.ListOptions{Limit: LargePageSize}
	for page, err := range Pages(ctx, b.client.RoleBindings(metav1.NamespaceAll).List, options) {
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			keep(bindingOf(&page.Items[i]))
		}
	}
	for page, err := range Pages(ctx, b.client.ClusterRoleBindings().List, options) {
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			keep(bindingOf(&page.Items[i]))
		}
	}
	return found, nil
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
