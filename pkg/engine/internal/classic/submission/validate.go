package submission

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/verifyimages"
)

// checkPolicyActions checks the older, policy-wide failure action and overrides.
func checkPolicyActions(b *build.Builder, namespaced bool, spec *kyvernov1.Spec) {
	// A rule that falls back on them checks their spelling as it compiles.
	if !slices.ContainsFunc(spec.Rules, usesPolicyAction) {
		checkAction(b, spec.ValidationFailureAction, specPath.Child("validationFailureAction"))
		for i, override := range spec.ValidationFailureActionOverrides {
			checkAction(b, override.Action, specPath.Child("validationFailureActionOverrides").Index(i).Child("action"))
		}
	}
	path := specPath.Child("validationFailureActionOverrides")
	if namespaced && len(spec.ValidationFailureActionOverrides) > 0 {
		b.Add(field.Forbidden(path, "Use of validationFailureActionOverrides is supported only with ClusterPolicy"))
	}
	checkOverrides(b, spec.ValidationFailureActionOverrides, path)
}

func usesPolicyAction(rule kyvernov1.Rule) bool {
	if rule.Validate != nil {
		return rule.Validate.FailureAction == ""
	}
	return len(rule.VerifyImages) > 0 && verifyimages.FailureAction(rule.VerifyImages) == ""
}

func lowerCase(action kyvernov1.ValidationFailureAction) bool {
	return action == "audit" || action == "enforce"
}

func checkAction(b *build.Builder, action kyvernov1.ValidationFailureAction, path *field.Path) {
	if lowerCase(action) {
		b.Warn("Validation failure actions enforce/audit are deprecated, use Enforce/Audit instead.")
		return
	}
	build.OneOf(b, path, action, kyvernov1.Audit, kyvernov1.Enforce)
}

func checkValidate(b *build.Builder, in *kyvernov1.Validation, path *field.Path) {
	if lowerCase(in.FailureAction) { // which only the older fields accept
		build.OneOf(b, path.Child("failureAction"), in.FailureAction, kyvernov1.Audit, kyvernov1.Enforce)
	}
	checkOverrides(b, in.FailureActionOverrides, path.Child("failureActionOverrides"))
	if in.Assert != nil && !isZero(asJSON(in.Assert).Map()) {
		b.Warn(fmt.Sprintf("%s has no effect.", path.Child("assert")))
	}
}

// checkOverrides refuses a namespace that is listed under both actions.
func checkOverrides(b *build.Builder, overrides []kyvernov1.ValidationFailureActionOverride, path *field.Path) {
	earlier := map[bool][]string{}
	for i, override := range overrides {
		enforce := strings.EqualFold(string(override.Action), string(kyvernov1.Enforce))
		for j, namespace := range override.Namespaces {
			overlaps := func(other string) bool { return glob.Match(namespace, other) || glob.Match(other, namespace) }
			if k := slices.IndexFunc(earlier[!enforce], overlaps); k >= 0 {
				b.Invalid(path.Index(i).Child("namespaces").Index(j),
					"conflicting namespaces: '%s' overlaps '%s', which has the other action", namespace, earlier[!enforce][k])
			}
		}
		earlier[enforce] = append(earlier[enforce], override.Namespaces...)
	}
}
