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
	return Screen{r.settings}.Selects(ctx, r.cluster, object)
}

// Screen is what the API server tests a request against before it calls any of the webhooks.
type Screen struct{ settings *settings }

// Screen checks the options, and returns their selectors and match conditions.
func (o Options) Screen() (Screen, error) {
	checked, err := o.check()
	return Screen{checked}, err
}

// Conditions returns the match conditions of the webhooks that policies share.
func (s Screen) Conditions() []registrationv1.MatchCondition { return s.settings.conditions }

// Namespaces finds the namespace of an object.
type Namespaces interface {
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
}

// Selects reports whether the namespace and object selectors hold for an object.
func (s Screen) Selects(ctx context.Context, namespaces Namespaces, object *unstructured.Unstructured) (bool, error) {
	if selected, err := selectorMatches(s.settings.objects, object.GetLabels()); !selected {
		return false, err
	}
	if object.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace") {
		return selectorMatches(s.settings.namespaces, object.GetLabels())
	}
	if object.GetNamespace() == "" {
		return true, nil
	}
	namespace, err := namespaces.Namespace(ctx, object.GetNamespace())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the namespace %s: %w", object.GetNamespace(), err)
	}
	return selectorMatches(s.settings.namespaces, namespace.Labels)
}

func selectorMatches(selector *metav1.LabelSelector, set labels.Set) (bool, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false, err
	}
	return parsed.Matches(set), nil
}
