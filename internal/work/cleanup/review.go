package cleanup

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

// grantsLifetime lets a burst of labelled objects share one reading of the account's rights.
const grantsLifetime = time.Second

// Authorizer asks what a user may do.
type Authorizer interface {
	Allowed(ctx context.Context, review authorizationv1.SubjectAccessReviewSpec) (authorizationv1.SubjectAccessReviewStatus, error)
}

// LabelReviewer reviews writes of the TTL label. It is safe for concurrent use.
type LabelReviewer struct {
	Account    *Account
	Authorizer Authorizer
	Exemptions Exemptions

	recent atomic.Pointer[datedGrants]
}

type datedGrants struct {
	grants
	read time.Time
}

// Review denies an update that brings an object's deletion forward or changes its propagation,
// unless the requester may delete the object. It warns of a label that will have no effect.
func (r *LabelReviewer) Review(ctx context.Context, request *engine.Request) (denial string, warnings []string, err error) {
	object := request.Object()
	if object == nil {
		return "", nil, nil
	}
	value, labelled := object.GetLabels()[TTLLabel]
	if !labelled {
		return "", nil, nil
	}
	expires, err := expiry(value, object.GetCreationTimestamp().Time)
	if err != nil {
		warning := fmt.Sprintf("%s label value cannot be parsed as any recognizable format, so %q deletes nothing: %v", TTLLabel, value, err)
		return "", []string{warning}, nil
	}
	// The API server copies the labels of a Binding to its Pod.
	if request.Attributes().Kind.GroupKind() == (schema.GroupKind{Kind: "Binding"}) {
		denial, err := r.checkRequester(ctx, request, corev1.SchemeGroupVersion.WithResource("pods"))
		return denial, nil, err
	}
	if old := request.OldObject(); old != nil && (!expiresBy(old, expires) || !samePropagation(old, object)) {
		if denial, err := r.checkRequester(ctx, request, request.Attributes().Resource); denial != "" || err != nil {
			return denial, nil, err
		}
	}
	if obstacle := r.obstacle(ctx, request.Attributes(), object); obstacle != "" {
		warnings = []string{"the label " + TTLLabel + " will not delete this object: " + obstacle}
	}
	return "", warnings, nil
}

// Misplaced returns a warning if the TTL is written as an annotation only. It is cheap
// enough for every review.
func (*LabelReviewer) Misplaced(request *engine.Request) []string {
	if !request.HasAnnotation(TTLLabel) {
		return nil
	}
	if _, labelled := request.Outline().Labels[TTLLabel]; labelled {
		return nil
	}
	return []string{"the annotation " + TTLLabel + " deletes nothing: make it a label"}
}

// expiresBy reports whether an object's label has it deleted at a moment, or sooner.
func expiresBy(object metav1.Object, moment time.Time) bool {
	expires, err := expiry(object.GetLabels()[TTLLabel], object.GetCreationTimestamp().Time)
	return err == nil && !expires.After(moment)
}

func samePropagation(a, b metav1.Object) bool {
	return a.GetAnnotations()[propagationAnnotation] == b.GetAnnotations()[propagationAnnotation]
}

// checkRequester returns a denial unless the requester may delete the object. It does not
// matter whether the account may, since that right can be granted later.
func (r *LabelReviewer) checkRequester(ctx context.Context, request *engine.Request, resource schema.GroupVersionResource) (denial string, err error) {
	a, user := request.Attributes(), request.Requester()
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	status, err := r.Authorizer.Allowed(ctx, authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "delete", Group: resource.Group, Version: resource.Version, Resource: resource.Resource,
			Namespace: a.Namespace, Name: a.Name,
		},
	})
	if err != nil {
		return "", fmt.Errorf("ask whether %s may delete %s: %w", user.Username, request.Ref(), err)
	}
	if status.Allowed {
		return "", nil
	}
	return fmt.Sprintf("%s may not delete %s, and so may not add or shorten its label %s, or change %s",
		user.Username, request.Ref(), TTLLabel, propagationAnnotation), nil
}

// obstacle returns why a valid label will not delete an object, or "" if none is known.
func (r *LabelReviewer) obstacle(ctx context.Context, a *engine.Attributes, object *unstructured.Unstructured) string {
	if r.Exemptions.cover(a.Kind, object) {
		return "it is exempt by --resource-filters or --webhook-exempt-namespaces"
	}
	if _, err := propagationOf(object); err != nil {
		return err.Error()
	}
	granted, err := r.recentGrants(ctx)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether a TTL label will take effect")
		return ""
	}
	resource := a.Resource.GroupResource()
	if missing := granted.missingForLabel(resource); len(missing) > 0 {
		return fmt.Sprintf("the account %s may not %s %s in all namespaces", AccountName, strings.Join(missing, ", "), resource)
	}
	return ""
}

func (r *LabelReviewer) recentGrants(ctx context.Context) (grants, error) {
	if recent := r.recent.Load(); recent != nil && time.Since(recent.read) < grantsLifetime {
		return recent.grants, nil
	}
	granted, err := r.Account.grants(ctx)
	if err == nil {
		r.recent.Store(&datedGrants{granted, time.Now()})
	}
	return granted, err
}
