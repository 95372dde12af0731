package check

import (
	"slices"

	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/pkg/engine"
)

// checkExceptions warns of the exceptions that name a policy or rule which was not
// read. where starts each warning. Call it before Objects is sorted.
func (r *Report) checkExceptions(where string) {
	if !slices.ContainsFunc(r.Objects, func(o Object) bool { return load.Classify(o.APIVersion, o.Kind) == load.Exception }) {
		return
	}
	loader := load.Loader{Compiler: engine.New(nil, engine.Options{Mocked: true})}
	policies := map[engine.Key]*engine.Program{}
	for _, d := range r.documents {
		if load.ClassOf(d.Object).IsPolicy() {
			policy := d.Object.DeepCopy()
			load.DefaultNamespace(policy)
			// A policy with a fault exists all the same, though its rules are unknown.
			policies[load.KeyOf(policy)], _ = loader.Policy(policy)
		}
	}
	for i, d := range r.documents {
		exception, err := loader.Exception(d.Object)
		if err != nil {
			continue // it is no exception, or its faults are reported already
		}
		for _, warning := range exception.Check(policies) {
			warning.Message = where + warning.Message
			r.Objects[i].Warnings = append(r.Objects[i].Warnings, locate(d, warning))
			r.Summary.Warnings++
		}
	}
}
