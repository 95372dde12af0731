package validate

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// MaxMatchConditions is the API server's limit for a webhook, less the one
// condition that Sluice may add to exempt its own kinds.
const MaxMatchConditions = 63

// MatchConditions are a policy's webhookConfiguration.matchConditions.
type MatchConditions struct {
	// ForServer are the conditions for the policy's webhook.
	ForServer []admissionregistrationv1.MatchCondition
	// WithheldReads are the paths below "request" that the withheld conditions read.
	WithheldReads [][]string

	unit       *cel.Unit
	conditions []*cel.Expr
	// withheld are those of a namespaced policy that use the authorizer. The API
	// server's would answer for any namespace, so Sluice evaluates them itself.
	withheld []*cel.Expr
}

// CompileMatchConditions compiles the conditions at path. It refuses what the
// API server would refuse in a webhook configuration.
func CompileMatchConditions(b *build.Builder, in []admissionregistrationv1.MatchCondition, namespaced bool, path *field.Path) *MatchConditions {
	if len(in) > MaxMatchConditions {
		b.Add(field.TooMany(path, len(in), MaxMatchConditions))
		return new(MatchConditions)
	}
	c := admissionEnv().NewCompiler()
	m := &MatchConditions{unit: c.Unit}
	for i, condition := range in {
		at := path.Index(i)
		for _, fault := range validation.IsQualifiedName(condition.Name) {
			b.Add(field.Invalid(at.Child("name"), condition.Name, fault))
		}
		if slices.ContainsFunc(in[:i], func(o admissionregistrationv1.MatchCondition) bool { return o.Name == condition.Name }) {
			b.Add(field.Duplicate(at.Child("name"), condition.Name))
		}
		e := c.Condition(condition.Expression)
		if e.Err != nil {
			b.Invalid(at.Child("expression"), "%v", e.Err)
		} else if !e.Type.IsExactType(types.BoolType) {
			b.Invalid(at.Child("expression"), "must evaluate to bool but got %v", e.Type)
		}
		if namespaced && (e.Uses(cel.Authorizer.Name) || e.Uses(cel.RequestResource.Name)) {
			m.withhold(e)
			condition.Expression = "true" // the policy keeps its webhook
		}
		m.conditions, m.ForServer = append(m.conditions, e), append(m.ForServer, condition)
	}
	return m
}

func (m *MatchConditions) withhold(e *cel.Expr) {
	m.withheld, m.WithheldReads = append(m.withheld, e), append(m.WithheldReads, []string{"userInfo"})
	m.WithheldReads = append(m.WithheldReads, e.RequestReads()...)
}

// WithheldHold checks what the API server has not, of a request that it sent.
// As there, a condition that cannot be evaluated is an error unless another is false.
func (m *MatchConditions) WithheldHold(s *eval.State) (bool, error) {
	if len(m.withheld) == 0 {
		return true, nil
	}
	a := m.unit.Activate(s)
	defer a.Release()
	holds, _, err := a.All(m.withheld)
	if err != nil {
		return false, fmt.Errorf("failed to evaluate a match condition: %w", err)
	}
	return holds, nil
}

// Holds reports whether all the conditions are true. One that cannot be
// evaluated on the request is not. The error is a failed lookup, or the deadline.
func (m *MatchConditions) Holds(s *eval.State) (bool, error) {
	a := m.unit.Activate(s)
	defer a.Release()
	holds, _, err := a.All(m.conditions)
	if scope.IsAbort(err) {
		return false, err
	}
	return holds, nil
}
