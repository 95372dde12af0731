package webhookconfig

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// SharedConditions returns the match conditions of the webhooks that policies share.
func (r *Registrar) SharedConditions() []registrationv1.MatchCondition { return r.settings.conditions }

// Selects reports whether the namespace and object selectors that all webhooks
// have let the API server send the requests for a stored object.
func (r *Registrar) Selects(ctx context.Context, object *unstructured.Unstructured) (bool, error) {
	if selected, err := selectorMatches(r.settings.objects, object.GetLabels()); !selected {
		return false, err
	}
	if object.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace") {
		return selectorMatches(r.settings.namespaces, object.GetLabels())
	}
	if object.GetNamespace() == "" {
		return true, nil
	}
	namespace, err := r.cluster.Namespace(ctx, object.GetNamespace())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the namespace %s: %w", object.GetNamespace(), err)
	}
	return selectorMatches(r.settings.namespaces, namespace.Labels)
}

func selectorMatches(selector *metav1.LabelSelector, set labels.Set) (bool, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false, err
	}
	return parsed.Matches(set), nil
}
