package classic

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/classic/verifyimages"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/model"
)

// faultWithin returns the first fault at or below a path, or nil.
func faultWithin(faults field.ErrorList, path *field.Path) *field.Error {
	prefix := path.String()
	for _, fault := range faults {
		if rest, found := strings.CutPrefix(fault.Field, prefix); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return fault
		}
	}
	return nil
}

// firstOf returns the first fault, or nil.
func firstOf(faults field.ErrorList) *field.Error {
	if len(faults) == 0 {
		return nil
	}
	return faults[0]
}

// salvageSettings undoes the settings of a ClusterPolicy or Policy that no
// webhook could have. It returns the fault that breaks every rule, if there is one.
func salvageSettings(program *compiled.Program, faults field.ErrorList) *field.Error {
	spec := field.NewPath("spec")
	webhook := spec.Child("webhookConfiguration")
	if faultWithin(faults, spec.Child("webhookTimeoutSeconds")) != nil || faultWithin(faults, webhook.Child("timeoutSeconds")) != nil {
		program.TimeoutSeconds = 0
	}
	// Without its conditions, no rule can tell whether it applies.
	fault := faultWithin(faults, webhook.Child("matchConditions"))
	if fault != nil {
		program.Conditions, program.MatchConditions, program.OwnWebhook = nil, nil, false
	}
	return fault
}

// onlyAdmissionRulesFail reports whether every fault lies within a rule that
// plainly does no background work. A fault in a name could hide another rule.
func onlyAdmissionRulesFail(spec *kyvernov1.Spec, faults field.ErrorList) bool {
	for _, fault := range faults {
		one, harmless := field.ErrorList{fault}, false
		for i := range spec.Rules {
			in, at := &spec.Rules[i], field.NewPath("spec", "rules").Index(i)
			if faultWithin(one, at) != nil {
				hasBody := in.Validate != nil || in.Mutate != nil || len(in.VerifyImages) > 0
				harmless = hasBody && !typeOf(in).IsBackground() && faultWithin(one, at.Child("name")) == nil
			}
		}
		if !harmless {
			return false
		}
	}
	return true
}

// typeOf is the type of a rule that may have no body, or several.
func typeOf(in *kyvernov1.Rule) model.RuleType {
	switch {
	case in.Generate != nil:
		return model.Generate
	case in.Mutate != nil && len(in.Mutate.Targets) > 0:
		return model.MutateExisting
	case in.Mutate != nil:
		return model.Mutate
	case in.Validate == nil && len(in.VerifyImages) > 0:
		return model.VerifyImages
	default:
		return model.Validate
	}
}

// brokenRule returns the rule that takes the place of one with a fault. faulty is that rule, as far as it compiled.
func brokenRule(spec *kyvernov1.Spec, in *kyvernov1.Rule, faulty *policyRule, fault *field.Error) *policyRule {
	matcher := lenientMatcher(in)
	// The body never runs. It is kept so that an exception for single Pod Security
	// findings does not come to cover the whole rule.
	rule := &policyRule{validate: faulty.validate}
	rule.Name, rule.WrittenName, rule.Type = faulty.Name, faulty.WrittenName, typeOf(in)
	rule.Match, rule.OnDelete = matcher, matcher.Lists(admissionv1.Delete)
	rule.SkipOwn = faulty.SkipOwn
	rule.NeedsRequester = matcher.SelectsUsers() || faulty.NeedsRequester
	operations := writeOperations
	if rule.Type.Validates() {
		rule.Action = lenientAction(spec, in)
		if in.Validate != nil {
			operations = operationsOf(in.Validate)
		}
	}
	rule.Subscriptions = matcher.Subscriptions(operations)
	rule.MarkBroken(fault, operations)
	return rule
}

// lenientAction says where a broken rule denies requests. If that is in doubt, it does everywhere.
func lenientAction(spec *kyvernov1.Spec, in *kyvernov1.Rule) validate.Action {
	written := ptr.Deref(in.Validate, kyvernov1.Validation{})
	if written.FailureAction != kyvernov1.Enforce {
		written.FailureAction = cmp.Or(verifyimages.FailureAction(in.VerifyImages), written.FailureAction)
	}
	var b build.Builder
	action := validate.CompileAction(&b, spec, &written, nil)
	if len(b.Errors) > 0 {
		return validate.Action{Enforce: true}
	}
	return action
}

// lenientMatcher compiles the match and exclude blocks of a rule without their
// faulty parts, so that it matches at least what its author can have meant.
func lenientMatcher(in *kyvernov1.Rule) *match.Rule {
	compiles := func(block *kyvernov1.MatchResources) bool {
		var b build.Builder
		match.Compile(&b, block, nil, nil)
		return len(b.Errors) == 0
	}
	sound := func(f kyvernov1.ResourceFilter) bool {
		return compiles(&kyvernov1.MatchResources{Any: []kyvernov1.ResourceFilter{f}})
	}
	widen := func(user *kyvernov1.UserInfo, resources *kyvernov1.ResourceDescription) {
		if !sound(kyvernov1.ResourceFilter{UserInfo: *user}) {
			*user = kyvernov1.UserInfo{}
		}
		if !sound(kyvernov1.ResourceFilter{Resources: kyvernov1.ResourceDescription{Operations: resources.Operations}}) {
			resources.Operations = nil
		}
		if !sound(kyvernov1.ResourceFilter{Resources: kyvernov1.ResourceDescription{Selector: resources.Selector}}) {
			resources.Selector = nil
		}
		if !sound(kyvernov1.ResourceFilter{Resources: kyvernov1.ResourceDescription{NamespaceSelector: resources.NamespaceSelector}}) {
			resources.NamespaceSelector = nil
		}
	}
	matched, excluded := in.Match.DeepCopy(), in.Exclude.DeepCopy()
	widen(&matched.UserInfo, &matched.Resources)
	for _, filters := range [][]kyvernov1.ResourceFilter{matched.Any, matched.All} {
		for i := range filters {
			widen(&filters[i].UserInfo, &filters[i].Resources)
		}
	}
	if excluded != nil {
		excluded.Any = slices.DeleteFunc(excluded.Any, func(f kyvernov1.ResourceFilter) bool { return !sound(f) })
		if !compiles(excluded) {
			excluded = nil
		}
	}
	return match.Compile(new(build.Builder), matched, excluded, nil)
}
