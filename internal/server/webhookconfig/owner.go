package webhookconfig

import (
	"context"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type roleGetter interface {
	Get(context.Context, string, metav1.GetOptions) (*rbacv1.ClusterRole, error)
}

// installation is the ClusterRole that owns the configurations, so that the
// garbage collector removes them with it. A leader outlives an uninstall by some
// seconds, so it creates no configuration while the role is missing. One that it
// created just as the role went names a deleted owner, and is collected too.
type installation struct {
	roles roleGetter
	name  string
	// optional allows the role to be missing, for a process that runs outside the
	// cluster without Sluice's manifests. It turns false once the role has been seen.
	optional bool
}

// ownership is the result of reading the installation's ClusterRole.
type ownership struct {
	// reference is nil if there is no owner to name.
	reference *metav1.OwnerReference
	// missing is set if the owner is required and was not found. No configuration
	// may then be created.
	missing error
}

func (i *installation) getOwner(ctx context.Context) ownership {
	if i.name == "" {
		return ownership{}
	}
	role, err := i.roles.Get(ctx, i.name, metav1.GetOptions{})
	switch {
	case err == nil && role.DeletionTimestamp == nil:
		i.optional = false
		return ownership{reference: &metav1.OwnerReference{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: ownerKind, Name: role.Name, UID: role.UID}}
	case err == nil:
		err = errors.New("it is being deleted")
	case i.optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
		return ownership{}
	}
	return ownership{missing: fmt.Errorf("it is not created without its owner, the ClusterRole %s (--webhook-owner): %w", i.name, err)}
}

const ownerKind = "ClusterRole"

// setOwner makes the installation an object's owner, in place of an earlier one.
func (o ownership) setOwner(object metav1.Object) {
	if o.reference == nil {
		return
	}
	references := object.GetOwnerReferences()
	for i, other := range references {
		if other.Kind == ownerKind && other.Name == o.reference.Name {
			references[i] = *o.reference
			object.SetOwnerReferences(references)
			return
		}
	}
	object.SetOwnerReferences(append(references, *o.reference))
}
