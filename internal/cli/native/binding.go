package native

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/pkg/engine"
)

// binding is a binding of either kind. The one that stands in for a missing binding has no name.
type binding struct {
	source   manifest.Document
	name     string
	policy   engine.Key
	match    criteria
	paramRef *registrationv1.ParamRef
	// denies is false if a violation is only audited or warned of.
	denies bool
}

var specPath = field.NewPath("spec")

func (l *loader) addBinding(d manifest.Document) error {
	// The two kinds differ only in validationActions.
	var written registrationv1.ValidatingAdmissionPolicyBinding
	problems := decode(l, d, &written)
	spec := written.Spec
	b := &binding{
		source:   d,
		name:     written.Name,
		policy:   engine.Key{Kind: strings.TrimSuffix(d.Object.GetKind(), bindingSuffix), Name: spec.PolicyName},
		paramRef: spec.ParamRef,
		denies:   len(spec.ValidationActions) == 0 || slices.Contains(spec.ValidationActions, registrationv1.Deny),
	}
	if spec.PolicyName == "" {
		problems = append(problems, field.Required(specPath.Child("policyName"), ""))
	}
	actions := specPath.Child("validationActions")
	switch {
	case b.policy.Kind == mutatingKind && len(spec.ValidationActions) > 0:
		problems = append(problems, field.Forbidden(actions, "only the binding of a ValidatingAdmissionPolicy has actions"))
	case b.policy.Kind == validatingKind && len(spec.ValidationActions) == 0:
		l.warn(d, "spec", "%s is missing, so a cluster would refuse the binding; Deny is assumed", actions)
	}
	for i, action := range spec.ValidationActions {
		problems = append(problems, oneOf(actions.Index(i), &action, registrationv1.Deny, registrationv1.Warn, registrationv1.Audit)...)
	}
	if spec.MatchResources != nil {
		b.match = criteria(*spec.MatchResources)
		problems = append(problems, l.checkCriteria(d, specPath.Child("matchResources"), &b.match)...)
	}
	if ref := spec.ParamRef; ref != nil {
		path := specPath.Child("paramRef")
		if (ref.Name == "") == (ref.Selector == nil) {
			problems = append(problems, field.Required(path, "exactly one of name and selector"))
		}
		problems = append(problems, checkSelector(path.Child("selector"), ref.Selector)...)
		problems = append(problems, oneOf(path.Child("parameterNotFoundAction"), ref.ParameterNotFoundAction, registrationv1.AllowAction, registrationv1.DenyAction)...)
	}
	// As in kubectl apply, a later binding replaces one of the same name.
	l.bindings = slices.DeleteFunc(l.bindings, func(other *binding) bool { return other.name == b.name && other.policy.Kind == b.policy.Kind })
	l.bindings = append(l.bindings, b)
	return offline.Locate(d, problems)
}

// oneOf checks an optional field that has a fixed set of values.
func oneOf[T ~string](path *field.Path, value *T, allowed ...T) field.ErrorList {
	if value == nil || slices.Contains(allowed, *value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(*value), allowed)}
}

func checkSelector(path *field.Path, selector *metav1.LabelSelector) field.ErrorList {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}
