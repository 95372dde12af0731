package validate

import (
	"iter"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	// podSpecPaths are where Pods and their controllers keep the spec of a Pod.
	podSpecPaths   = [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}}
	containerLists = []string{"containers", "initContainers", "ephemeralContainers"}
)

// Comparisons yields the pairs of a new and an old object whose violations are
// compared. The first pair is the two objects as they are. But one expression
// often checks all the containers at once, and does not say which of them fail. So
// for each container that is added or changed, a further pair has only that
// container.
func Comparisons(object, oldObject value.Value) iter.Seq2[value.Value, value.Value] {
	return func(yield func(value.Value, value.Value) bool) {
		if !yield(object, oldObject) {
			return
		}
		for _, path := range podSpecPaths {
			for _, list := range containerLists {
				for _, container := range object.At(path...).At(list).Items() {
					old := named(oldObject.At(path...).At(list).Items(), container.At("name").Str())
					if len(old) == 1 && value.Equal(old[0], container) {
						continue
					}
					if !yield(withOnly(object, path, list, container), withOnly(oldObject, path, list, old...)) {
						return
					}
				}
			}
		}
	}
}

// named returns the container of that name, or none.
func named(containers []value.Value, name string) []value.Value {
	i := slices.IndexFunc(containers, func(c value.Value) bool { return c.At("name").Str() == name })
	if i < 0 {
		return nil
	}
	return containers[i : i+1]
}

// withOnly returns an object whose Pod spec, at path, has only these containers, in that list.
func withOnly(object value.Value, path []string, list string, containers ...value.Value) value.Value {
	spec := object.At(path...).Without("initContainers").Without("ephemeralContainers").With("containers", value.Array())
	return object.WithAt(path, spec.With(list, value.Array(containers...)))
}
