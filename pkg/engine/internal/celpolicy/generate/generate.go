// Package generate renders the objects that a GeneratingPolicy wants to exist.
// Despite its name, generator.Apply writes nothing: it adds to a
// generation, which the controller then applies.
package generate

import (
	"cmp"
	"fmt"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Envs are the environments of GeneratingPolicy and its namespaced variant.
var Envs = common.NewEnvs(dialect)

// entry is an expression, or one document of a template.
type entry func(a *cel.Activation, g *generator) error

type body struct {
	policy  *common.Policy
	entries []entry
}

// Compile compiles spec.generate, and says what the policy's text shows of its objects.
func Compile(c *common.Compiler, spec *policiesv1.GeneratingPolicySpec) (generate.Body, Outputs) {
	path := field.NewPath("spec", "generate")
	if len(spec.Generate) == 0 {
		c.Add(field.Required(path, "at least one expression or template is required"))
	}
	var outputs Outputs
	for _, variable := range spec.Variables {
		outputs.scanExpression(variable.Expression)
	}
	b := &body{policy: c.Policy}
	for i, in := range spec.Generate {
		switch at := path.Index(i); {
		case (in.Expression == "") == (in.Template == nil):
			c.Invalid(at, "exactly one of expression and template must be set")
		case in.Template != nil:
			b.entries = append(b.entries, compileTemplate(c, in.Template, at.Child("template"), &outputs)...)
		default:
			outputs.scanExpression(in.Expression)
			expr := c.Expr(in.Expression, at.Child("expression"), types.BoolType)
			b.entries = append(b.entries, func(a *cel.Activation, _ *generator) error {
				_, err := a.Eval(expr)
				return err
			})
		}
	}
	return b, outputs
}

// Generate evaluates the entries in order, up to the first error.
func (b *body) Generate(s *eval.State, into *generate.Generation) error {
	g := newGenerator(s, into)
	g.reads.found = map[place]*generate.Source{}
	s.Observer = &g.reads
	defer func() { s.Observer = nil }()
	a := b.policy.Activate(s)
	defer a.Release()
	a.Set(generatorName, g)
	for _, evaluate := range b.entries {
		if err := evaluate(a, g); err != nil || g.err != nil {
			return fmt.Errorf("failed to evaluate policy: %w", cmp.Or(g.err, err))
		}
	}
	var outcome eval.Outcome
	b.policy.Annotate(a, &outcome)
	into.Properties = outcome.Properties
	return nil
}
