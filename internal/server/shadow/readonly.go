package shadow

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sluice.dev/sluice/internal/apipath"
	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// ReadOnly is the cluster as policies and GlobalContextEntries see it in shadow
// mode.
type ReadOnly struct {
	*cluster.Client
	Log *Log
}

// Call sends only reads, and questions to the API server's authenticators and
// authorizers. Any other POST to the API server gets its own body back, since
// shadow mode lacks the rights for a dry run. One to a service fails, since its
// reply cannot be guessed.
func (c ReadOnly) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	if call.Method == "" || call.Method == http.MethodGet {
		return c.Client.Call(ctx, call)
	}
	if call.URL != "" {
		var host string // the rest may hold a credential
		if target, err := url.Parse(call.URL); err == nil {
			host = target.Host
		}
		c.Log.note(ctx, post, "host", host)
		return engine.Reply{}, fmt.Errorf("%w: shadow mode sends no %s to a service", engine.ErrRefused, call.Method)
	}
	if err := cluster.CheckPost(call); err != nil {
		return engine.Reply{}, err
	}
	if target, _ := apipath.Parse(call.Path); target.IsReview() {
		return c.Client.Call(ctx, call)
	}
	path, _, _ := strings.Cut(call.Path, "?")
	c.Log.note(ctx, post, "path", path)
	return engine.Reply{StatusCode: http.StatusCreated, Body: call.Body}, nil
}
