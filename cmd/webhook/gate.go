package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/policy/globalcontext"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/internal/server/heap"
)

// gate decides when this replica takes reviews. Without a cluster, globals and
// replica are nil.
type gate struct {
	policies interface {
		Synced() bool
		Subscribe() <-chan struct{}
		Snapshot() *policycache.Snapshot
	}
	globals *globalcontext.Store
	certs   *certs.Manager
	replica *replica.Replica
	options serverOptions

	serving, stopping atomic.Bool
}

// run serves reviews, probes and metrics around the stages, which stop after the
// last review and before the probes.
func (g *gate) run(ctx context.Context, o *options, handler http.Handler, metrics prometheus.Gatherer, stages ...[]part) error {
	reviews, err := net.Listen("tcp", o.server.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = reviews.Close() }()
	probes, err := net.Listen("tcp", o.server.healthListen)
	if err != nil {
		return fmt.Errorf("--health-listen: %w", err)
	}

	health := healthHandler(g.unready, metrics, o.server.profile)
	first := [][]part{
		{{"gate", g.linger}},
		{{"admission", func(ctx context.Context) error { return g.serveReviews(ctx, reviews, handler) }}},
	}
	last := []part{
		{"heap", func(ctx context.Context) error { heap.KeepHeadroom(ctx, o.heapHeadroom); return nil }},
		{"health", func(ctx context.Context) error { return serve(ctx, probes, health, o.server) }},
	}
	return runStages(ctx, slices.Concat(first, stages, [][]part{last})...)
}

// unready returns why the replica should be sent no reviews, or "".
func (g *gate) unready() string {
	switch {
	case g.stopping.Load():
		return "shutting down"
	case !g.policies.Synced():
		return "policies are not compiled yet"
	case !g.serving.Load():
		return "the certificate or the GlobalContextEntries are not loaded yet"
	case !g.certs.Trusted():
		return "the webhook configurations do not trust the certificate yet"
	case g.replica != nil && !g.replica.Announced():
		return "the replica's Lease is not written yet"
	default:
		return ""
	}
}

// awaitLoaded waits for the policies, the GlobalContextEntries and the
// certificate, and is false if ctx ends first.
func (g *gate) awaitLoaded(ctx context.Context) bool {
	for changed := g.policies.Subscribe(); !g.policies.Synced(); {
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	if g.globals != nil {
		select {
		case <-g.globals.Loaded():
		case <-ctx.Done():
			return false
		}
	}
	select {
	case <-g.certs.Loaded():
		return true
	case <-ctx.Done():
		return false
	}
}

// serveReviews accepts no connection until the replica can judge a review, and
// then serves HTTP/1.1, which is all that the API server speaks to a Service.
func (g *gate) serveReviews(ctx context.Context, listener net.Listener, handler http.Handler) error {
	if !g.awaitLoaded(ctx) {
		return nil
	}
	g.serving.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Serving reviews", "address", listener.Addr().String(), "policies", len(g.policies.Snapshot().Entries()))

	listener = tls.NewListener(listener, g.certs.TLSConfig("http/1.1"))
	return serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.certs.StillAccepts(r.TLS) {
			w.Header().Set("Connection", "close")
			http.Error(w, "the CA of the client certificate is no longer in --client-ca-file", http.StatusForbidden)
			return
		}
		if g.stopping.Load() {
			// The API server then dials another replica, instead of meeting a reset here later.
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}), g.options)
}

// linger turns the replica unready when ctx ends, and returns once the Service
// has had time to notice.
func (g *gate) linger(ctx context.Context) error {
	<-ctx.Done()
	g.stopping.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Shutting down")
	if g.serving.Load() {
		time.Sleep(g.options.shutdownDelay)
	}
	return nil
}
