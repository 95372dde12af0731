package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// deny fails if its conditions hold.
type deny struct {
	ruleMessages
	conditions *condition.Block
}

func compileDeny(b *build.Builder, messages ruleMessages, in *kyvernov1.Deny, path *field.Path) *deny {
	d := &deny{messages, b.Conditions(in.Conditions, path.Child("conditions"))}
	for _, operator := range d.conditions.Deprecated() {
		b.Warn(fmt.Sprintf(`Operator %[1]s has been deprecated and will be removed soon. Use these instead: ["All%[1]s" "Any%[1]s"]`, operator))
	}
	return d
}

func (d *deny) Validate(s *eval.State, _ value.Value) eval.Outcome {
	holds, reasons, err := d.conditions.EvalMessage(&s.Scope)
	if err != nil {
		return eval.Errorf("failed to check deny conditions: %w", err)
	}
	if !holds {
		return d.passed
	}
	failed := eval.Outcome{Status: eval.Fail}
	switch message, err := reasons.Substitute(&s.Scope, d.message); {
	case err != nil:
		failed.Message = reasons.String()
	case message.Kind() != value.KindString:
		failed.Message = "the produced message didn't resolve to a string, check your policy definition."
	case message.Str() == "":
		failed.Message = "validation error: rule " + d.rule + " failed"
	default:
		failed.Message = message.Str()
	}
	if s.WantsViolations() {
		locateDenial(s, d.conditions)
	}
	return failed
}
