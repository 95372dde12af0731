package engine

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// ConditionsHold reports whether an API server would send a request to a webhook that has these match conditions.
func (e *Engine) ConditionsHold(ctx context.Context, conditions []registrationv1.MatchCondition, request *Request) (bool, error) {
	var b build.Builder
	compiled := validate.CompileMatchConditions(&b, conditions, false, field.NewPath("matchConditions"))
	if len(b.Errors) > 0 {
		return false, &InvalidError{b.Errors}
	}
	r, err := e.start(ctx, eval.Validating, NewSet(), &request.data, nil)
	if err != nil {
		return false, err
	}
	defer r.finish()
	return compiled.Holds(&r.State)
}
