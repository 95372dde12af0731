package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// params are the objects that were given as params, in the order of loading.
type params []*unstructured.Unstructured

// readParams leaves a custom object that names no namespace without one. Its
// kind may be cluster-wide, and it would never be found in the default namespace.
func readParams(documents []manifest.Document) (all params, _ error) {
	kinds := offline.NewCluster()
	for _, d := range documents {
		namespace := d.Object.GetNamespace()
		if _, err := kinds.Resources([]manifest.Document{d}); err != nil {
			return nil, err
		}
		param := d.Object
		if param.GetName() == "" {
			return nil, offline.Locate(d, field.ErrorList{field.Required(field.NewPath("metadata", "name"), "a param needs a name")})
		}
		if !scheme.Scheme.Recognizes(param.GroupVersionKind()) {
			param.SetNamespace(namespace)
		}
		// As in kubectl apply, a later object replaces one of the same identity.
		all = slices.DeleteFunc(all, func(other *unstructured.Unstructured) bool {
			return other.GroupVersionKind() == param.GroupVersionKind() && other.GetNamespace() == param.GetNamespace() && other.GetName() == param.GetName()
		})
		all = append(all, param)
	}
	return all, nil
}

// paramsFor returns the params to evaluate the policy with, one at a time. They are
// a single nil if the policy or the binding takes none.
func (p *policy) paramsFor(ctx context.Context, r *request, ref *registrationv1.ParamRef) (found []runtime.Object, _ error) {
	if p.paramKind.Empty() || ref == nil {
		return []runtime.Object{nil}, nil
	}
	namespace := cmp.Or(ref.Namespace, r.GetNamespace())
	candidates, err := p.candidates(ctx, r.cluster, namespace)
	if err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	if err != nil {
		return nil, err
	}
	var items []any
	for _, param := range candidates {
		namespaced := param.GetNamespace() != ""
		switch {
		case namespaced && namespace == "":
			return nil, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		case namespaced && param.GetNamespace() != namespace:
		case ref.Name != "" && param.GetName() == ref.Name, selector.Matches(labels.Set(param.GetLabels())):
			found, items = append(found, param), append(items, param.Object)
		}
	}
	allowsNone := ref.ParameterNotFoundAction != nil && *ref.ParameterNotFoundAction == registrationv1.AllowAction
	switch {
	case len(found) == 0 && !allowsNone:
		return nil, fmt.Errorf("no params found for policy binding with `Deny` parameterNotFoundAction: paramRef selects no %s for the namespace %q", p.paramKind.Kind, namespace)
	case len(found) > 0 && p.listParams && ref.Selector != nil:
		return []runtime.Object{&unstructured.Unstructured{Object: map[string]any{"items": items}}}, nil
	}
	return found, nil
}

// candidates returns the given params of the policy's kind or, if there are none, those that the cluster holds.
func (p *policy) candidates(ctx context.Context, cluster engine.Cluster, namespace string) (all params, _ error) {
	for _, param := range p.params {
		if param.GroupVersionKind().GroupKind() == p.paramKind.GroupKind() {
			all = append(all, param)
		}
	}
	if len(all) > 0 {
		return all, nil
	}
	stored, err := cluster.List(ctx, engine.Ref{APIVersion: p.paramKind.GroupVersion().String(), Kind: p.paramKind.Kind, Namespace: namespace}, nil)
	for i := range stored {
		all = append(all, &stored[i])
	}
	return all, err
}
