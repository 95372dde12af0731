package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"sluice.dev/sluice/internal/cluster/apipath"
	"sluice.dev/sluice/pkg/engine"
)

// ReadOnly is the cluster as policies see it where not even a dry run may be sent:
// on the command line, which has the user's rights, and in shadow mode.
type ReadOnly struct {
	*Client
	// ReadServices lets a GET reach an allowed service. Without it, no call leaves
	// the API server.
	ReadServices bool
	// Withheld answers the calls that are not sent. If it is nil, they are refused.
	Withheld func(context.Context, engine.Call) (engine.Reply, error)
}

// Call sends only reads, and reviews such as a SubjectAccessReview, which the API
// server answers without storing anything.
func (r ReadOnly) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	switch {
	case r.sends(call):
		return r.Client.Call(ctx, call)
	case r.Withheld != nil:
		return r.Withheld(ctx, call)
	case call.URL != "":
		return engine.Reply{}, fmt.Errorf("%w: the command line calls no services; mock the entry's value", engine.ErrRefused)
	default:
		return engine.Reply{}, fmt.Errorf("%w: %s %s could write to the cluster; mock the entry's value", engine.ErrRefused, call.Method, call.Path)
	}
}

func (r ReadOnly) sends(call engine.Call) bool {
	if call.URL != "" {
		return r.ReadServices && isGet(call)
	}
	return isGet(call) || isReview(call)
}

func isGet(call engine.Call) bool { return call.Method == "" || call.Method == http.MethodGet }

func isReview(call engine.Call) bool {
	target, _ := apipath.Parse(call.Path)
	return call.Method == http.MethodPost && target.IsReview() && strings.HasSuffix(target.Resource.Resource, "reviews")
}
