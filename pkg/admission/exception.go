package admission

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// reviewException checks a submitted exception, and warns if it will not count.
func (h *handler) reviewException(ctx context.Context, request *engine.Request) verdict {
	if _, err := h.Engine.CompileException(request.Object()); err != nil {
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
		return verdict{}
	case request.Attributes().Namespace:
		return verdict{}
	default:
		return verdict{warnings: []string{"PolicyException resource namespace must match the defined namespace."}}
	}
}
