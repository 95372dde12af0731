package admission

import (
	"context"
	"slices"

	"sluice.dev/sluice/pkg/engine"
)

// Arbiter knows of another engine that may apply the same policies, earlier in the order of mutation.
type Arbiter interface {
	// PatchedElsewhere returns what that engine has applied to the request of a context.
	// If it cannot tell, the request is refused, and the client asked to retry.
	PatchedElsewhere(ctx context.Context) (Patched, error)
}

// Patched says which policies another engine has applied to a request: all, or those that it lists.
type Patched struct {
	All      bool
	Policies []engine.Key
}

// mutateOnce is the mutating webhook of a handler that has an Arbiter. A patch that
// changes the object each time, as one that appends does, is left to one of the two engines.
func (h *handler) mutateOnce(ctx context.Context, set *engine.Set, request *engine.Request) (verdict, error) {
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
	elsewhere, err := h.Arbiter.PatchedElsewhere(ctx)
	switch {
	case err != nil:
		return verdict{denial: err.Error() + "; try again", throttled: true}, nil
	case elsewhere.All:
		return verdict{}, nil
	case len(elsewhere.Policies) > 0:
		rest := set.Filter(func(rule *engine.Rule) bool { return !slices.Contains(elsewhere.Policies, rule.Program.Key) })
		if response, err = h.Engine.Mutate(ctx, rest, request); err != nil {
			return verdict{}, err
		}
	}
	return h.observe(ctx, request, response), nil
}
