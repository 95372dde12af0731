package submission

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

const v2beta1 = "v2beta1"

// checkV2beta1 refuses the older spellings, which only v1 has.
func checkV2beta1(b *build.Builder, rule *kyvernov1.Rule, path *field.Path) {
	legacy := func(block *kyvernov1.MatchResources, path *field.Path) {
		if block != nil && !isZero(legacyFilter(block)) {
			b.Add(field.Forbidden(path, "in kyverno.io/v2beta1, filters must be listed under any or all"))
		}
	}
	legacy(&rule.Match, path.Child("match"))
	legacy(rule.Exclude, path.Child("exclude"))

	for i := range rule.VerifyImages {
		written := asJSON(rule.VerifyImages[i])
		for _, name := range []string{"image", "key", "roots", "subject", "issuer", "additionalExtensions", "annotations"} {
			if _, found := written.Get(name); found {
				b.Add(field.Forbidden(path.Child("verifyImages").Index(i).Child(name), "kyverno.io/v2beta1 has only imageReferences and attestors"))
			}
		}
	}

	conditions := func(block value.Value, path *field.Path) {
		if block.Kind() == value.KindArray {
			b.Add(field.Forbidden(path, "in kyverno.io/v2beta1, conditions must be listed under any or all"))
		}
		for _, list := range block.Members() {
			for i, condition := range list.Value.Items() {
				if operator := condition.At("operator").Str(); operator == "In" || operator == "NotIn" {
					b.Invalid(path.Child(list.Key).Index(i).Child("operator"), "kyverno.io/v2beta1 has no operator %[1]s: use All%[1]s or Any%[1]s", operator)
				}
			}
		}
	}
	conditions(asJSON(rule.Preconditions), path.Child("preconditions"))
	if rule.Validate != nil && rule.Validate.Deny != nil {
		conditions(asJSON(rule.Validate.Deny.Conditions), path.Child("validate", "deny", "conditions"))
	}
}
