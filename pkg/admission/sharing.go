package admission

import (
	"context"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// Arbiter knows of another engine that may apply the same policies, earlier in the order of mutation.
type Arbiter interface {
	// PatchedElsewhere reports whether that engine was sent a request that arrived here
	// at a time. If it cannot tell, the request is refused, and the client asked to retry.
	PatchedElsewhere(ctx context.Context, arrived time.Time) (bool, error)
}

// mutateOnce is the mutating webhook of a handler that has an Arbiter. A patch that
// changes the object each time, as one that appends does, is left to one of the two engines.
func (h *handler) mutateOnce(ctx context.Context, set *engine.Set, request *engine.Request) (verdict, error) {
	arrived := time.Now()
	response, err := h.Engine.Mutate(ctx, set, request)
	if err != nil {
		return verdict{}, err
	}
	if len(response.Patch) == 0 && !response.Denied() {
		return h.observe(ctx, request, response), nil
	}
	// A denial is arbitrated too, since a patch may fail only because it has been applied.
	if !response.Denied() {
		again, err := h.Engine.Mutate(ctx, set, response.Mutated)
		if err == nil && len(again.Patch) == 0 && !again.Denied() {
			return h.observe(ctx, request, response), nil
		}
	}
	elsewhere, err := h.Arbiter.PatchedElsewhere(ctx, arrived)
	switch {
	case err != nil:
		return verdict{denial: err.Error() + "; try again", throttled: true}, nil
	case elsewhere:
		return verdict{}, nil
	}
	return h.observe(ctx, request, response), nil
}
