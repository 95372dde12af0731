package validate

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
)

// MaxMatchConditions is the API server's limit for a webhook, less the one
// condition that Sluice may add to exempt its own kinds.
const MaxMatchConditions = 63

// serverEnvs are what API servers offer a webhook's matchConditions. A server
// compiles a new expression as the release before its own does, so Kubernetes 1.29,
// the oldest that Sluice supports, compiles as 1.28. Later releases know more
// functions, and from 1.29 on they also check literals.
var serverEnvs = [...]func() *cel.Env{serverEnv(1, 28), serverEnv(1, 29)}

func serverEnv(major, minor uint) func() *cel.Env {
	return cel.Lazy(func() cel.Dialect {
		return cel.Dialect{
			Inputs:  []cel.Input{cel.Object, cel.OldObject, cel.Request, cel.Authorizer, cel.RequestResource},
			Types:   []*apiservercel.DeclType{cel.RequestType(nil)},
			Release: version.MajorMinor(major, minor),
		}
	})
}

// EveryServerAccepts reports whether all supported API servers accept an
// expression as a webhook's match condition. If a server refused it, the policy's
// webhook could not be registered.
func EveryServerAccepts(expression string, mayUseAuthorizer bool) bool {
	for _, env := range serverEnvs {
		if !accepts(env(), expression, mayUseAuthorizer) {
			return false
		}
	}
	return true
}

// NewerServersAccept is like EveryServerAccepts, but leaves Kubernetes 1.29 out.
func NewerServersAccept(expression string, mayUseAuthorizer bool) bool {
	return accepts(serverEnvs[1](), expression, mayUseAuthorizer)
}

func accepts(env *cel.Env, expression string, mayUseAuthorizer bool) bool {
	e := env.NewCompiler().Condition(expression)
	return e.Err == nil && e.Type.IsExactType(types.BoolType) && (mayUseAuthorizer || !usesAuthorizer(e))
}

func usesAuthorizer(e *cel.Expr) bool {
	return e.Uses(cel.Authorizer.Name) || e.Uses(cel.RequestResource.Name)
}

// MatchConditions are a policy's webhookConfiguration.matchConditions.
type MatchConditions struct {
	// ForServer are the conditions for the policy's webhook.
	ForServer []admissionregistrationv1.MatchCondition
	// WithheldReads are the paths below "request" that the withheld conditions read.
	WithheldReads [][]string
	// Reads are those of all the conditions. Asking the authorizer counts as reading the user.
	Reads [][]string

	unit       *cel.Unit
	conditions []*cel.Expr
	// withheld are the conditions that are not given to the API server, and that
	// Sluice evaluates itself. Either some API servers would refuse them, or they
	// belong to a namespaced policy and use the authorizer, which in the API server
	// would answer for any namespace.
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
		if e.Err == nil && !EveryServerAccepts(condition.Expression, !namespaced) {
			m.withhold(e)
			condition.Expression = "true" // the policy keeps its webhook
		}
		if e.Err == nil {
			m.noteReads(e)
		}
		m.conditions = append(m.conditions, e)
		m.ForServer = append(m.ForServer, condition)
	}
	return m
}

func (m *MatchConditions) noteReads(e *cel.Expr) {
	m.Reads = append(m.Reads, e.RequestReads()...)
	if usesAuthorizer(e) {
		m.Reads = append(m.Reads, []string{"userInfo"})
	}
}

func (m *MatchConditions) withhold(e *cel.Expr) {
	m.withheld = append(m.withheld, e)
	m.WithheldReads = append(m.WithheldReads, []string{"userInfo"})
	m.WithheldReads = append(m.WithheldReads, e.RequestReads()...)
}

// WithheldHold evaluates the conditions that the API server did not evaluate
// before it sent the request. As in the API server, a condition that cannot be
// evaluated is an error unless another is false.
func (m *MatchConditions) WithheldHold(s *eval.State) (bool, error) {
	unchecked := m.withheld
	if s.Unscreened {
		unchecked = m.conditions
	}
	if len(unchecked) == 0 {
		return true, nil
	}
	a := m.unit.Activate(s)
	defer a.Release()
	holds, _, err := a.All(unchecked)
	if err != nil {
		return false, fmt.Errorf("failed to evaluate a match condition: %w", err)
	}
	return holds, nil
}

// Holds reports whether all the conditions are true. One that cannot be evaluated
// on the request counts as false. An error means that a lookup failed or the
// deadline passed.
func (m *MatchConditions) Holds(s *eval.State) (bool, error) {
	a := m.unit.Activate(s)
	defer a.Release()
	holds, _, err := a.All(m.conditions)
	if scope.IsAbort(err) {
		return false, err
	}
	return holds, nil
}
