package standby

import (
	"context"

	"sluice.dev/sluice/pkg/engine"
)

// Filter exempts Kyverno's namespace while Kyverno is being stopped or started, and
// leaves every other request to the next filter.
type Filter struct {
	Follower *Follower
	Next     interface {
		Exempts(ctx context.Context, request *engine.Request) (bool, error)
	}
}

// Exempts reports whether a request is exempt from all policies.
func (f Filter) Exempts(ctx context.Context, request *engine.Request) (bool, error) {
	if state := f.Follower.State(); state.Exempts(request.Attributes().Namespace) {
		return true, nil
	}
	return f.Next.Exempts(ctx, request)
}
