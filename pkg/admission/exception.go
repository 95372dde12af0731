package admission

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// ExceptionChecker is a [Policies] that knows every stored policy. The author of an
// exception is then warned of the policies and rules in it that do not exist.
type ExceptionChecker interface {
	CheckException(ctx context.Context, exception *engine.Exception) []engine.Warning
}

// reviewException checks a submitted exception, and warns if it will not count.
func (h *handler) reviewException(ctx context.Context, request *engine.Request) verdict {
	exception, err := h.Engine.CompileException(request.Object())
	if err != nil {
		return verdict{denial: err.Error()}
	}
	switch h.options.ExceptionNamespace {
	case "":
		return verdict{warnings: []string{"PolicyException resources would not be processed until it is enabled."}}
	case "*":
		// Exceptions count in every namespace, so a tenant may have written this one.
		if err := h.Engine.CheckExceptionAuthor(ctx, request.Requester(), request.Object(), request.OldObject()); err != nil {
			return verdict{denial: err.Error()}
		}
	case request.Attributes().Namespace:
	default:
		return verdict{warnings: []string{"PolicyException resource namespace must match the defined namespace."}}
	}
	var result verdict
	if checker, ok := h.Policies.(ExceptionChecker); ok {
		for _, warning := range checker.CheckException(ctx, exception) {
			result.warnings = append(result.warnings, warning.Field+": "+warning.Message)
		}
	}
	return result
}
