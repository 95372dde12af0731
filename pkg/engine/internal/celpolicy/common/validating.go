package common

import (
	"cmp"
	"strconv"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Validations are the body of a ValidatingPolicy.
type Validations struct {
	policy *Policy
	list   []cel.Validation
	// failures are the outcomes of the validations whose messageExpression gives nothing.
	failures []eval.Outcome
}

// CompileValidating compiles a ValidatingPolicy.
func CompileValidating(b *build.Builder, spec *policiesv1.ValidatingPolicySpec, o Options) (*Compiler, *Validations) {
	c := plainEnvs.Compile(b, &spec.CommonSpec, o)
	return c, c.Validations(spec.Validations)
}

// Validations compiles spec.validations.
func (c *Compiler) Validations(list []registrationv1.Validation) *Validations {
	v := &Validations{policy: c.Policy}
	for i, in := range list {
		at, index := specPath.Child("validations").Index(i), strconv.Itoa(i)
		validation := cel.Validation{Condition: c.Expr(in.Expression, at.Child("expression"), types.BoolType)}
		if in.MessageExpression != "" {
			validation.Message = c.Expr(in.MessageExpression, at.Child("messageExpression"), types.StringType)
		}
		v.list = append(v.list, validation)
		v.failures = append(v.failures, eval.Outcome{
			Status:     eval.Fail,
			Message:    cmp.Or(in.Message, "CEL expression validation failed at index "+index),
			Properties: map[string]string{"cel.validationIndex": index},
		})
	}
	return v
}

// Validate stops at the first validation that is false or has an error.
func (v *Validations) Validate(s *eval.State, _ value.Value) eval.Outcome {
	a := v.policy.Activate(s)
	defer a.Release()
	i, err := a.FirstFailure(v.list)
	return v.Outcome(s, a, i, err)
}

// List returns the validations, which are read-only.
func (v *Validations) List() []cel.Validation { return v.list }

// Outcome describes the validation at position i, which is false or has the error err.
// It is a pass if i is negative.
func (v *Validations) Outcome(s *eval.State, a *cel.Activation, i int, err error) eval.Outcome {
	outcome := eval.Outcome{Status: eval.Pass, Message: "success"}
	if i >= 0 {
		if s.Explain != nil {
			s.Explain(describe("validations", i, v.list[i].Condition, err))
		}
		if outcome = v.failures[i]; err != nil {
			outcome.Status, outcome.Message, outcome.Transient = eval.Error, "error: "+err.Error(), scope.IsAbort(err)
			outcome.Err = err
			return outcome
		}
		outcome.Message = cmp.Or(message(a, v.list[i].Message), outcome.Message)
	}
	v.policy.Annotate(a, &outcome)
	if i >= 0 && s.WantsViolations() {
		s.SetViolations(a.Violations(v.list[i].Condition)...)
	}
	return outcome
}

func message(a *cel.Activation, e *cel.Expr) string {
	if e == nil {
		return ""
	}
	text, err := evalText(a, e)
	if err != nil {
		return "failed to evaluate message expression: " + err.Error()
	}
	return text
}
