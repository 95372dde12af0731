package common

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/cel/library"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

var specPath = field.NewPath("spec")

// Options say how to compile a policy. The zero value is for a cluster-wide policy on
// Kubernetes requests.
type Options struct {
	Namespaced bool
	// JSON is for a policy that evaluates any JSON payload, and has no request.
	JSON bool
	// VariablesInConditions lets matchConditions read variables.
	VariablesInConditions bool
	// View, in a variant for Pod controllers, is how the expressions see the object.
	View *autogen.PodView
	// Check, if set, is given each expression that compiles, to look for more faults.
	Check func(e *cel.Expr, path *field.Path)

	// deleting is set by CompileDeleting.
	deleting bool
}

// Compiler compiles the expressions of one rule. It is large, so keep only its Policy.
type Compiler struct {
	*build.Builder
	Options
	Policy *Policy
	// Reads are the paths below the request that the expressions so far may read.
	Reads [][]string

	cel *cel.Compiler
}

// Compile compiles the fields that all kinds have, and returns the compiler for the others.
func (e *Envs) Compile(b *build.Builder, spec *policiesv1.CommonSpec, o Options) *Compiler {
	c := &Compiler{Builder: b, Options: o, cel: e.env(o.Namespaced).NewCompilerWithVariables()}
	p := &Policy{unit: c.cel.Unit, json: o.JSON, Conditions: spec.MatchConditions, deleting: o.deleting}
	c.Policy = p

	constraints := specPath.Child("matchConstraints")
	// Only a policy that judges payloads, and runs in a test, may lack resource rules.
	if (spec.MatchConstraints == nil || len(spec.MatchConstraints.ResourceRules) == 0) && (!o.JSON && !o.deleting || !b.Mocked) {
		b.Add(field.Required(constraints, "a matchConstraints with at least one resource rule is required"))
	}
	if p.Match = match.CompileConstraints(b, spec.MatchConstraints, constraints); o.JSON {
		p.Match = match.Everything()
	}

	if o.VariablesInConditions {
		c.declare(spec.Variables)
	}
	p.conditions = c.Conditions(spec.MatchConditions, specPath.Child(p.conditionsField()))
	if o.View != nil {
		p.Conditions = c.controllerConditions(spec.MatchConditions)
	}
	if !o.VariablesInConditions {
		c.declare(spec.Variables)
	}
	for i, in := range spec.AuditAnnotations {
		at := specPath.Child("auditAnnotations").Index(i)
		if in.Key == "" {
			b.Add(field.Required(at.Child("key"), "an audit annotation needs a key"))
		}
		if value := c.Expr(in.ValueExpression, at.Child("valueExpression"), types.StringType, types.NullType); !o.JSON {
			p.annotations = append(p.annotations, annotation{in.Key, value})
		}
	}
	return c
}

// CompileDeleting is Compile for a deleting policy, whose conditions stand in for matchConditions.
func CompileDeleting(b *build.Builder, spec *policiesv1.CommonSpec, o Options) *Compiler {
	o.deleting, o.VariablesInConditions = true, true
	return plainEnvs.Compile(b, spec, o)
}

func (c *Compiler) declare(variables []registrationv1.Variable) {
	for i, in := range variables {
		at := specPath.Child("variables").Index(i)
		if in.Name == "" {
			c.Add(field.Required(at.Child("name"), "a variable needs a name"))
		}
		c.record(c.cel.Declare(in.Name, in.Expression), at.Child("expression"))
	}
}

// Expr compiles an expression whose result has one of the wanted types, or any
// if there are none. A result that only evaluation can tell is the caller's to
// check. A fault is recorded, and the expression then fails when evaluated.
func (c *Compiler) Expr(text string, path *field.Path, want ...*types.Type) *cel.Expr {
	e := c.cel.Compile(text)
	c.record(e, path)
	if e.Err != nil || len(want) == 0 {
		return e
	}
	// Kubernetes refuses these too: the author has likely forgotten a comparison.
	untyped := e.Bare && e.Type.Kind() == types.DynKind && (want[0].Kind() == types.BoolKind || want[0].Kind() == types.StringKind)
	if untyped || !slices.ContainsFunc(want, e.Type.IsAssignableType) {
		c.Add(field.Invalid(path, text, "output is expected to be of type "+want[0].String()))
	}
	return e
}

// Conditions compiles the list at path.
func (c *Compiler) Conditions(in []registrationv1.MatchCondition, path *field.Path) []*cel.Expr {
	conditions := make([]*cel.Expr, len(in))
	for i := range in {
		conditions[i] = c.Expr(in[i].Expression, path.Index(i).Child("expression"), types.BoolType)
	}
	return conditions
}

func (c *Compiler) record(e *cel.Expr, path *field.Path) {
	if e.Err != nil {
		c.Add(field.Invalid(path, e.Text, strings.TrimPrefix(e.Err.Detail, "compilation failed: ")))
		return
	}
	library.Check(c.Builder, e, c.Namespaced, path)
	if c.Check != nil {
		c.Check(e, path)
	}
	c.Reads = append(c.Reads, e.RequestReads()...)
}

// CompileException compiles the conditions of an exception, for the policies of one scope.
func CompileException(b *build.Builder, in []registrationv1.MatchCondition, namespaced bool) *Compiler {
	c := &Compiler{Builder: b, Options: Options{Namespaced: namespaced}, cel: plainEnvs.env(namespaced).NewCompiler()}
	path := specPath.Child("matchConditions")
	c.Policy = &Policy{unit: c.cel.Unit, Conditions: in, conditions: c.Conditions(in, path)}
	for i, e := range c.Policy.conditions {
		if e.Uses(exceptions.Name) {
			b.Add(field.Invalid(path.Index(i).Child("expression"), e.Text, "an exception cannot read exceptions"))
		}
		// The call would write with the policy's rights, which the exception's author may not have.
		if library.MayCreate(e) {
			b.Add(field.Forbidden(path.Index(i).Child("expression"), "an exception cannot call resource.Post"))
		}
	}
	return c
}
