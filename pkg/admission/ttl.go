package admission

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// TTL checks the label that has an object deleted after some time.
type TTL interface {
	// Review judges a write of the label.
	Review(ctx context.Context, request *engine.Request) (denial string, warnings []string, err error)
	// Misplaced returns warnings if the label was written as an annotation. No webhook can
	// select by an annotation, so it is asked about the requests that policies validate.
	Misplaced(request *engine.Request) []string
}

// reviewTTL checks a write of the TTL label. No requester is exempt, because the
// label takes effect whoever wrote it.
func (h *handler) reviewTTL(ctx context.Context, _ string, request *engine.Request) (verdict, error) {
	if h.TTL == nil {
		return verdict{}, nil
	}
	denial, warnings, err := h.TTL.Review(ctx, request)
	return verdict{denial: denial, warnings: warnings}, err
}
