package validate

import (
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// params finds the parameter objects of a CEL rule.
type params struct {
	ref eval.Ref
	// selector applies if ref has no name.
	selector labels.Selector
	optional bool
}

func compileParams(b *build.Builder, kind *admissionregistrationv1.ParamKind, ref *admissionregistrationv1.ParamRef, path *field.Path) *params {
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	if err != nil {
		b.Invalid(path.Child("paramRef", "selector"), "%v", err)
	}
	return &params{
		ref:      eval.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: ref.Namespace, Name: ref.Name},
		selector: selector,
		optional: ptr.Deref(ref.ParameterNotFoundAction, "") == admissionregistrationv1.AllowAction,
	}
}

func (p *params) load(s *eval.State) ([]value.Value, error) {
	objects, err := p.read(s)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && !p.optional {
		return nil, errors.New("no params found")
	}
	return objects, nil
}

func (p *params) read(s *eval.State) ([]value.Value, error) {
	ref := p.ref
	resource, err := s.Cluster().ResourceFor(s.Context(), ref.APIVersion, ref.Kind)
	switch {
	case err != nil:
		return nil, err
	case !resource.Namespaced && ref.Namespace != "":
		return nil, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	case resource.Namespaced && ref.Namespace == "":
		ref.Namespace = s.ObjectNamespace()
		if ref.Namespace == "" {
			return nil, errors.New("can't use namespaced paramRef to match cluster-scoped resources")
		}
	}
	if ref.Kind == "Secret" {
		s.Exposure.Load()
	}
	if ref.Name == "" {
		objects, err := s.List(ref, p.selector)
		return objects.Value.Items(), err
	}
	switch object, err := s.Get(ref); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return []value.Value{object.Value}, nil
	}
}
