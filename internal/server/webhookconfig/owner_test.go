package webhookconfig

import (
	"context"
	"errors"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type storedRole struct {
	role rbacv1.ClusterRole
	err  error
}

func (s *storedRole) Get(context.Context, string, metav1.GetOptions) (*rbacv1.ClusterRole, error) {
	return &s.role, s.err
}

func TestOwnershipFollowsTheInstallation(t *testing.T) {
	missing := storedRole{err: apierrors.NewNotFound(rbacv1.Resource("clusterroles"), "r")}
	stored := &storedRole{}
	i := installation{roles: stored, name: "r", optional: true}
	object := &metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "Other", Name: "r", UID: "other"}}}
	for _, step := range []struct {
		name    string
		stored  storedRole
		creates bool
		owners  string
	}{
		{"there need never have been a role", missing, true, "other"},
		{"but an error does not say so", storedRole{err: errors.New("timeout")}, false, "other"},
		{"a role is added to the owners", storedRole{role: rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "1"}}}, true, "other1"},
		{"one that is going counts as gone", storedRole{role: rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}}, false, "other1"},
		{"now it is missed", missing, false, "other1"},
		{"a new one takes its place", storedRole{role: rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "2"}}}, true, "other2"},
	} {
		*stored = step.stored
		owner, owners := i.getOwner(t.Context()), ""
		owner.setOwner(object)
		for _, reference := range object.OwnerReferences {
			owners += string(reference.UID)
		}
		if (owner.missing == nil) != step.creates || owners != step.owners {
			t.Errorf("%s: the owners are %q, and against creating speaks %v", step.name, owners, owner.missing)
		}
	}
}
