// Package podsecurity checks a Pod against the Pod Security Standards. Kubernetes'
// own library decides which checks fail. This package finds the fields that cause
// each failure, so that exclusions can select them and messages can list them.
package podsecurity

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// oldestVersion is the first in which seccomp profiles are fields.
var oldestVersion = api.MajorMinorVersion(1, 19)

// Standard is the checks of one level at one version.
type Standard []check

type check struct {
	id  policy.CheckID
	run policy.CheckPodFn
	control
}

// Compile selects the checks that a rule asks for. With no level, that is all of them.
func Compile(b *build.Builder, in *kyvernov1.PodSecurity, path *field.Path) Standard {
	level, err := api.ParseLevel(cmp.Or(in.Level, string(api.LevelRestricted)))
	if err != nil {
		b.Add(field.NotSupported(path.Child("level"), in.Level, []api.Level{api.LevelPrivileged, api.LevelBaseline, api.LevelRestricted}))
	}
	version, err := api.ParseVersion(cmp.Or(in.Version, api.VersionLatest))
	if err != nil || version.Older(oldestVersion) {
		b.Add(field.Invalid(path.Child("version"), in.Version, "must be latest, or a release from "+oldestVersion.String()+" on"))
	}
	var standard Standard
	for _, c := range policy.DefaultChecks() {
		// procMount_restricted differs from procMount only for a Pod with a user
		// namespace, and hostUsers is not read.
		if api.CompareLevels(c.Level, level) > 0 || c.ID == "procMount_restricted" {
			continue
		}
		var run policy.CheckPodFn
		for _, revision := range c.Versions {
			if !version.Older(revision.MinimumVersion) {
				run = revision.CheckPod
			}
		}
		if run != nil {
			standard = append(standard, check{c.ID, run, controls[c.ID]})
		}
	}
	return standard
}

// Check returns the checks that the Pod fails, in the library's order.
func (s Standard) Check(pod *Pod) (violations Violations) {
	for i := range s {
		c := &s[i]
		result := c.run(&pod.Metadata, &pod.Spec)
		if result.Allowed {
			continue
		}
		search := search{Pod: pod, run: c.run}
		if c.find != nil {
			c.find(&search)
		}
		violations = append(violations, newViolation(c, result.ForbiddenReason, search.findings))
	}
	return violations
}
