package autogen

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// ReadsOnlyTemplate reports whether a rule that reads these paths of a request finds the
// same in a Pod as in its template. Nothing else shows what it will do to the Pods.
func ReadsOnlyTemplate(paths [][]string) bool {
	return !slices.ContainsFunc(paths, func(path []string) bool { return !sharedWithPods(path) })
}

func sharedWithPods(path []string) bool {
	switch {
	case len(path) == 0:
		return false
	case path[0] == "namespace", path[0] == "operation": // a trial is run as a creation
		return true
	case path[0] != "object", len(path) == 1:
		return false
	case path[1] == "metadata":
		return len(path) > 2 && (path[2] == "namespace" || slices.Contains(inherited, path[2]))
	}
	return path[1] == "spec"
}

// Trial runs a rule, with its conditions, for the creation of a controller. It returns the
// controller unchanged if the rule does not apply, and false if the rule fails.
type Trial func(controller value.Value) (value.Value, bool)

// RepeatCheck reports whether a rule that turned a controller into patched must be left to the Pods.
type RepeatCheck func(controller, patched value.Value, try Trial) bool

// ChangesAgain is the [RepeatCheck] for a rule that would make any further change in the Pods, or fail.
func ChangesAgain(_, patched value.Value, try Trial) bool {
	twice, ok := try(patched)
	return !ok || !value.Equal(twice, patched)
}

// BuildsOnItself is the [RepeatCheck] for a rule that would build on its own change in the Pods, or
// fail on it. A value that differs in every run, such as the time, is only replaced, and does not count.
func BuildsOnItself(controller, patched value.Value, try Trial) bool {
	twice, ok := try(patched)
	if !ok {
		return true
	}
	if value.Equal(twice, patched) {
		return false
	}
	again, ok := try(controller)
	return ok && buildsOn(patched, twice, again)
}

// buildsOn reports whether twice has more entries than once in some list, or another value
// at a place where again, which is a second try at once, has the same.
func buildsOn(once, twice, again value.Value) bool {
	switch {
	case value.Equal(once, twice):
		return false
	case once.Kind() != twice.Kind() || !once.Kind().IsContainer():
		return value.Equal(once, again)
	case len(twice.Items()) != len(once.Items()):
		return true
	}
	for i, item := range once.Items() {
		if buildsOn(item, counterpart(twice, item, i), counterpart(again, item, i)) {
			return true
		}
	}
	return slices.ContainsFunc(once.Members(), func(m value.Member) bool {
		return buildsOn(m.Value, twice.At(m.Key), again.At(m.Key))
	})
}

// counterpart returns the entry of a list that stands for another list's item at an index.
// It goes by name where there is one, since a merge may reorder the entries.
func counterpart(list, item value.Value, index int) value.Value {
	items := list.Items()
	namesake := func(other value.Value) bool { return value.Equal(other.At("name"), item.At("name")) }
	if index >= len(items) || !namesake(items[index]) {
		index = slices.IndexFunc(items, namesake)
	}
	if index < 0 {
		return value.Value{}
	}
	return items[index]
}
