package submission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// checkWildcardKind restricts a rule for the kind * to metadata, which is all that
// every object has.
func checkWildcardKind(b *build.Builder, spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) {
	wildcard := false
	for _, f := range filtersOf(&rule.Match, path.Child("match")) {
		if !slices.Contains(f.Resources.Kinds, "*") {
			continue
		}
		wildcard = true
		if inBackground(spec) {
			b.Invalid(f.kindsPath(), "wildcard policy not allowed in background mode. Set spec.background=false")
		}
		if len(f.Resources.Kinds) > 1 {
			b.Invalid(f.kindsPath(), "wildcard policy can not deal with more than one kind")
		}
	}
	if !wildcard {
		return
	}
	onlyMetadata := func(pattern value.Value, path *field.Path) {
		for _, m := range pattern.Members() {
			if _, name := anchor.Parse(m.Key); name != "metadata" {
				b.Add(field.Forbidden(path.Child(m.Key), "a rule for the kind * can only deal with metadata"))
			}
		}
	}
	const unsupported = "wildcard policy does not support this rule type"
	if rule.Generate != nil {
		b.Add(field.Forbidden(path.Child("generate"), unsupported))
	}
	if len(rule.VerifyImages) > 0 {
		b.Add(field.Forbidden(path.Child("verifyImages"), unsupported))
	}
	if rule.Mutate != nil {
		onlyMetadata(asJSON(rule.Mutate.PatchStrategicMerge), path.Child("mutate", "patchStrategicMerge"))
	}
	if in, at := rule.Validate, path.Child("validate"); in != nil {
		if len(in.ForEach) > 0 {
			b.Add(field.Forbidden(at.Child("foreach"), unsupported))
		}
		onlyMetadata(asJSON(in.Pattern), at.Child("pattern"))
		for i, pattern := range asJSON(in.AnyPattern).Items() {
			onlyMetadata(pattern, at.Child("anyPattern").Index(i))
		}
	}
}

// warnOfSubresources warns if a rule checks replicas or status but does not match
// the scale or status subresource, through which they can be changed without the
// rule seeing it.
func warnOfSubresources(b *build.Builder, rule *kyvernov1.Rule) {
	if rule.Validate != nil && rule.Validate.Manifests != nil {
		return // the fields that it names are those that it does not check
	}
	var kinds []string
	for _, f := range append(filtersOf(&rule.Match, nil), filtersOf(rule.Exclude, nil)...) {
		kinds = append(kinds, f.Resources.Kinds...)
	}
	if rule.Mutate != nil {
		for _, target := range rule.Mutate.Targets {
			kinds = append(kinds, target.Kind)
		}
	}
	named, body := strings.Join(kinds, ","), asJSON(rule.Validate).String()+asJSON(rule.Mutate).String()
	if strings.Contains(body, "replicas") && !strings.Contains(named, "scale") {
		b.Warn("You are matching on replicas but not including the scale subresource in the policy.")
	}
	if (strings.Contains(body, ".status") || strings.Contains(body, `"status":`)) && !strings.Contains(named, "status") {
		b.Warn("You are matching on status but not including the status subresource in the policy.")
	}
}
