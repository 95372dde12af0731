package submission

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/build"
)

// SameEffect reports whether an update leaves alone all that decides what a policy
// does: its spec, and the Pod controllers that it is copied for. old may be nil.
func SameEffect(policy, old *unstructured.Unstructured) bool {
	if old == nil {
		return false
	}
	controllers, set := policy.GetAnnotations()[autogenAnnotation]
	oldControllers, wasSet := old.GetAnnotations()[autogenAnnotation]
	sameDryRun := policy.GetAnnotations()[kyvernov2.DryRunAnnotation] == old.GetAnnotations()[kyvernov2.DryRunAnnotation]
	return controllers == oldControllers && set == wasSet && sameDryRun && same(policy.Object["spec"], old.Object["spec"])
}

// CheckUpdate checks an edit of generate rules. The fields that select a rule's
// triggers are immutable. The exception is an edit that also removes a generate
// rule or changes what it generates, which is allowed with a warning that the old
// objects are no longer synchronized.
func CheckUpdate(b *build.Builder, old, spec *kyvernov1.Spec) {
	synchronizes := slices.ContainsFunc(old.Rules, func(r kyvernov1.Rule) bool { return r.Generate != nil && r.Generate.Synchronize })
	var faults field.ErrorList
	released := false
	for i := range old.Rules {
		was := &old.Rules[i]
		if was.Generate == nil {
			continue
		}
		j := successor(was, old, spec)
		if j < 0 {
			released = true
			b.Warn(fmt.Sprintf("no synchronization will be performed to the old target resource upon policy updates: rule %s was removed or generates something else", was.Name))
			continue
		}
		for _, name := range changedImmutableFields(was, &spec.Rules[j], synchronizes) {
			faults = append(faults, field.Forbidden(rulePath(j).Child(name), "changes of immutable fields of a rule spec in a generate rule is disallowed"))
		}
	}
	if !released {
		b.Add(faults...)
	}
}

// successor returns the index of the rule in spec that generates the same objects
// as the old rule was, or -1 if there is none.
func successor(was *kyvernov1.Rule, old, spec *kyvernov1.Spec) int {
	named := func(name string) func(kyvernov1.Rule) bool {
		return func(r kyvernov1.Rule) bool { return r.Name == name }
	}
	alike := func(r *kyvernov1.Rule) bool {
		a, b := was.Generate, r.Generate
		return b != nil && a.ResourceSpec == b.ResourceSpec && same(a.Clone, b.Clone) && same(a.CloneList, b.CloneList)
	}
	if i := slices.IndexFunc(spec.Rules, named(was.Name)); i >= 0 {
		if alike(&spec.Rules[i]) {
			return i
		}
		return -1
	}
	return slices.IndexFunc(spec.Rules, func(r kyvernov1.Rule) bool {
		return alike(&r) && same(was.Generate.ForEach, r.Generate.ForEach) && !slices.ContainsFunc(old.Rules, named(r.Name))
	})
}

// changedImmutableFields returns the names of the immutable fields that differ
// between two versions of a rule.
func changedImmutableFields(was, now *kyvernov1.Rule, synchronizes bool) (names []string) {
	note := func(name string, unchanged bool) {
		if !unchanged {
			names = append(names, name)
		}
	}
	var none kyvernov1.MatchResources
	note("name", was.Name == now.Name)
	note("match", !synchronizes || same(was.Match, now.Match))
	note("exclude", same(ptr.Deref(was.Exclude, none), ptr.Deref(now.Exclude, none)))
	note("context", same(was.Context, now.Context))
	note("preconditions", same(was.Preconditions, now.Preconditions))
	note("reportProperties", same(was.ReportProperties, now.ReportProperties))
	note("skipBackgroundRequests", ptr.Deref(was.SkipBackgroundRequests, true) == ptr.Deref(now.SkipBackgroundRequests, true))
	return names
}
