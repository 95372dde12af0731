package engine

import (
	"strings"

	"sluice.dev/sluice/pkg/engine/model"
)

// Violation is one place at which an object fails a rule. See [model.Violation].
type Violation = model.Violation

// hiddenValue stands for a value that may be a Secret's.
const hiddenValue = "***"

// Diagnose has each result that fails list its Violations. That is slow, and meant
// for a single request. Call it before the request is evaluated.
func (r *Request) Diagnose() { r.data.Diagnosed = true }

// violations returns those of the current rule, without what may quote a Secret.
func (r *run) violations(rule *Rule) []Violation {
	for i := range r.Violations {
		v := &r.Violations[i]
		secret := r.Exposure.Loaded || r.Exposure.Active && !strings.HasPrefix(v.Field, "metadata.labels")
		if secret && v.Value != "" {
			v.Value = hiddenValue
		}
		if secret || r.exposed(rule) {
			v.Fix = ""
		}
	}
	return r.Violations
}
