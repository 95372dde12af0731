package podsecurity

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// Exclusions are the entries of podSecurity.exclude, or of an exception. They
// select findings to ignore.
type Exclusions []exclusion

type exclusion kyvernov1.PodSecurityStandard

// CompileExclusions checks the list at path. The level is the rule's, or empty for an exception.
func CompileExclusions(b *build.Builder, in []kyvernov1.PodSecurityStandard, level string, path *field.Path) Exclusions {
	var exclusions Exclusions
	for i := range in {
		e := exclusion(in[i])
		e.validate(b, api.Level(level), path.Index(i))
		exclusions = append(exclusions, e)
	}
	return exclusions
}

func (e *exclusion) validate(b *build.Builder, level api.Level, path *field.Path) {
	var (
		names      []string
		named      control
		inBaseline bool
	)
	for _, check := range policy.DefaultChecks() {
		c, excludable := controls[check.ID]
		if excludable && !slices.Contains(names, c.name) {
			names = append(names, c.name)
		}
		if excludable && c.name == e.ControlName {
			named, inBaseline = c, inBaseline || check.Level == api.LevelBaseline
		}
	}
	switch {
	case named.name == "":
		b.Add(field.NotSupported(path.Child("controlName"), e.ControlName, names))
	case level == api.LevelBaseline && !inBaseline:
		b.Add(field.Invalid(path.Child("controlName"), e.ControlName, "the control is not part of the baseline level"))
	case named.level == containersOnly && len(e.Images) == 0:
		b.Add(field.Required(path.Child("images"), e.ControlName+" is a container level control"))
	case named.level == podOnly && len(e.Images) > 0:
		b.Add(field.Forbidden(path.Child("images"), e.ControlName+" is a pod level control"))
	}
	if e.RestrictedField != "" && len(e.Values) == 0 {
		b.Add(field.Required(path.Child("values"), "values is required with restrictedField"))
	}
	if e.RestrictedField == "" && len(e.Values) > 0 {
		b.Add(field.Required(path.Child("restrictedField"), "restrictedField is required with values"))
	}
}

// Without removes the findings that the exclusions cover, and the violations
// that this leaves empty. It reuses the memory of vs.
func (vs Violations) Without(exclusions Exclusions) Violations {
	left := vs[:0]
	for _, v := range vs {
		excludable := len(v.findings) > 0
		for i := range exclusions {
			if e := &exclusions[i]; e.ControlName == v.name {
				v.findings = slices.DeleteFunc(v.findings, e.covers)
			}
		}
		if len(v.findings) > 0 || !excludable {
			left = append(left, v)
		}
	}
	return left
}

// covers reports whether the entry excludes a finding. One without images is for
// the Pod's own fields, and one with images is for the containers that run them.
func (e *exclusion) covers(f finding) bool {
	if f.container == nil {
		return len(e.Images) == 0 && e.coversField(f)
	}
	return glob.MatchAny(e.Images, f.container.Image) && e.coversField(f)
}

var digits = regexp.MustCompile(`[0-9]+`)

func (e *exclusion) coversField(f finding) bool {
	return e.RestrictedField == "" || e.RestrictedField == digits.ReplaceAllLiteralString(f.field, "*") &&
		!slices.ContainsFunc(f.values, func(v string) bool { return !glob.MatchAny(e.Values, v) })
}
