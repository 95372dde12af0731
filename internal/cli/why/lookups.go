package why

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// lookups is the cluster as rules see it. Rules that verify images use it side by side.
type lookups struct {
	cluster.ReadOnly
	// sluice is Sluice's username. What is forbidden to it fails in the webhook too.
	sluice string
	// newNamespaces holds the labels of the Namespaces among the objects to judge.
	newNamespaces map[string]map[string]string
	// unavailable says that a lookup failed here which the webhook may well be able to make.
	unavailable atomic.Bool
	readSecret  atomic.Bool
}

func (l *lookups) note(err error) error {
	if apierrors.IsForbidden(err) && !l.refusesSluice(err.Error()) || errors.Is(err, engine.ErrRefused) {
		l.unavailable.Store(true)
	}
	return err
}

func (l *lookups) refusesSluice(refusal string) bool {
	return strings.Contains(strings.ReplaceAll(refusal, `\"`, `"`), `User "`+l.sluice+`" cannot`)
}

func (l *lookups) noteSecret(read bool) {
	if read {
		l.readSecret.Store(true)
	}
}

func (l *lookups) Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error) {
	l.noteSecret(ref.Kind == "Secret")
	object, err := l.ReadOnly.Get(ctx, ref)
	return object, l.note(err)
}

func (l *lookups) List(ctx context.Context, ref engine.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	l.noteSecret(ref.Kind == "Secret")
	objects, err := l.ReadOnly.List(ctx, ref, selector)
	return objects, l.note(err)
}

func (l *lookups) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	l.noteSecret(strings.Contains(call.Path, "/secrets"))
	reply, err := l.ReadOnly.Call(ctx, call)
	if reply.StatusCode == http.StatusForbidden && !l.refusesSluice(string(reply.Body)) {
		l.unavailable.Store(true)
	}
	return reply, l.note(err)
}

func (l *lookups) ConfigMap(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := l.ReadOnly.ConfigMap(ctx, namespace, name)
	return object, l.note(err)
}

func (l *lookups) Roles(ctx context.Context, user authenticationv1.UserInfo, namespace string) (roles, clusterRoles []string, err error) {
	roles, clusterRoles, err = l.ReadOnly.Roles(ctx, user, namespace)
	return roles, clusterRoles, l.note(err)
}

func (l *lookups) Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error) {
	status, err := l.ReadOnly.Allowed(ctx, review)
	return status, l.note(err)
}

func (l *lookups) Global(ctx context.Context, name, projection string) (engine.Data, error) {
	l.unavailable.Store(true) // only the webhook holds that data
	return l.ReadOnly.Global(ctx, name, projection)
}

// Namespace takes one that does not exist to be created before the object is.
func (l *lookups) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace, err := l.ReadOnly.Namespace(ctx, name)
	if apierrors.IsNotFound(err) {
		all := labels.Merge(l.newNamespaces[name], labels.Set{corev1.LabelMetadataName: name})
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: all}}, nil
	}
	return namespace, l.note(err)
}
