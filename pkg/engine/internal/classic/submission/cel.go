package submission

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// checkCEL checks the fields around CEL expressions.
func checkCEL(b *build.Builder, rule *kyvernov1.Rule, rulePath *field.Path) {
	if rule.Validate == nil || rule.Validate.CEL == nil {
		if len(rule.CELPreconditions) > 0 {
			b.Add(field.Forbidden(rulePath.Child("celPreconditions"), "a celPrecondition can only be used with validate.cel"))
		}
		return
	}
	if len(rule.Context) > 0 {
		b.Add(field.Forbidden(rulePath.Child("context"), "a validate.cel rule cannot have a context: use cel.variables or cel.paramRef"))
	}
	in, path := rule.Validate.CEL, rulePath.Child("validate", "cel")
	require := func(set bool, path *field.Path, detail string) {
		if !set {
			b.Add(field.Required(path, detail))
		}
	}
	for i, e := range in.Expressions {
		require(e.Expression != "", path.Child("expressions").Index(i).Child("expression"), "an expression can not be empty")
	}
	for i, a := range in.AuditAnnotations {
		require(a.Key != "", path.Child("auditAnnotations").Index(i).Child("key"), "an audit annotation needs a key")
	}
	if kind, at := in.ParamKind, path.Child("paramKind"); kind != nil {
		require(kind.APIVersion != "", at.Child("apiVersion"), "apiVersion can not be empty")
		require(kind.Kind != "", at.Child("kind"), "kind can not be empty")
		require(in.ParamRef != nil, path.Child("paramRef"), "paramKind needs a paramRef")
	}
	if ref, at := in.ParamRef, path.Child("paramRef"); ref != nil {
		require(in.ParamKind != nil, path.Child("paramKind"), "paramRef needs a paramKind")
		if build.Count(ref.Name != "", ref.Selector != nil) != 1 {
			b.Invalid(at, "exactly one of name and selector must be specified")
		}
		action := at.Child("parameterNotFoundAction")
		require(ref.ParameterNotFoundAction != nil, action, "must be Allow or Deny")
		if ref.ParameterNotFoundAction != nil {
			build.OneOf(b, action, *ref.ParameterNotFoundAction, admissionregistrationv1.AllowAction, admissionregistrationv1.DenyAction)
		}
	}
}
