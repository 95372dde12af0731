package validate

import (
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
	unit       *cel.Unit
	conditions []*cel.Expr
}

// CompileMatchConditions compiles the conditions at path. It refuses what the
// API server would refuse in a webhook configuration.
func CompileMatchConditions(b *build.Builder, in []admissionregistrationv1.MatchCondition, path *field.Path) *MatchConditions {
	if len(in) > MaxMatchConditions {
		b.Add(field.TooMany(path, len(in), MaxMatchConditions))
		return nil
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
		m.conditions = append(m.conditions, e)
	}
	return m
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
