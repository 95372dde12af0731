package shadow

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// ReadOnly is the cluster as policies and GlobalContextEntries see it in shadow
// mode. Call is their only way to write.
type ReadOnly struct {
	*cluster.Client
	Ledger *Ledger
}

// Call sends only reads, and questions to the API server's authenticators and
// authorizers. Any other POST to the API server gets its own body back, as if
// that were created. One to a service fails, since its reply cannot be guessed.
func (c ReadOnly) Call(ctx context.Context, call engine.Call) (engine.Reply, error) {
	if call.Method == "" || call.Method == http.MethodGet {
		return c.Client.Call(ctx, call)
	}
	if call.URL != "" {
		var host string // the rest may hold a credential
		if target, err := url.Parse(call.URL); err == nil {
			host = target.Host
		}
		c.Ledger.note(ctx, post, "host", host)
		return engine.Reply{}, fmt.Errorf("%w: shadow mode sends no %s to a service", engine.ErrRefused, call.Method)
	}
	target, err := url.Parse(call.Path)
	if err != nil {
		return engine.Reply{}, fmt.Errorf("%w: not a path on the API server", engine.ErrRefused)
	}
	clean := path.Clean("/" + target.Path)
	// These groups hold only reviews, which are never stored.
	if strings.HasPrefix(clean, "/apis/authorization.k8s.io/") || strings.HasPrefix(clean, "/apis/authentication.k8s.io/") {
		return c.Client.Call(ctx, call)
	}
	c.Ledger.note(ctx, post, "path", clean)
	return engine.Reply{StatusCode: http.StatusCreated, Body: call.Body}, nil
}
