// Package server serves reviews, probes and metrics, and starts and stops the other
// parts of the process around them.
package server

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

// Gate decides when this replica takes reviews. Without a cluster, Globals and
// Replica are nil.
type Gate struct {
	Policies interface {
		Synced() bool
		Subscribe() <-chan struct{}
		Snapshot() *policycache.Snapshot
	}
	Globals *globalcontext.Store
	Certs   *certs.Manager
	Replica *replica.Replica
	Options Options

	serving, stopping atomic.Bool
}

// Run serves reviews, probes and metrics around the stages, which stop after the
// last review and before the probes.
func (g *Gate) Run(ctx context.Context, handler http.Handler, metrics prometheus.Gatherer, stages ...Stage) error {
	reviews, err := net.Listen("tcp", g.Options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = reviews.Close() }()
	probes, err := net.Listen("tcp", g.Options.HealthListen)
	if err != nil {
		return fmt.Errorf("--health-listen: %w", err)
	}

	health := healthHandler(g.unready, metrics, g.Options.Profile)
	first := []Stage{
		{"gate": g.linger},
		{"admission": func(ctx context.Context) error { return g.serveReviews(ctx, reviews, handler) }},
	}
	last := Stage{
		"heap":   func(ctx context.Context) error { heap.KeepHeadroom(ctx, g.Options.HeapHeadroom); return nil },
		"health": func(ctx context.Context) error { return serve(ctx, probes, health, g.Options) },
	}
	return RunStages(ctx, slices.Concat(first, stages, []Stage{last})...)
}

// unready returns why the replica should be sent no reviews, or "".
func (g *Gate) unready() string {
	switch {
	case g.stopping.Load():
		return "shutting down"
	case !g.Policies.Synced():
		return "policies are not compiled yet"
	case !g.serving.Load():
		return "the certificate or the GlobalContextEntries are not loaded yet"
	case !g.Certs.Trusted():
		return "the webhook configurations do not trust the certificate yet"
	case g.Replica != nil && !g.Replica.Announced():
		return "the replica's Lease is not written yet"
	default:
		return ""
	}
}

// AwaitLoaded waits for the policies, the GlobalContextEntries and the
// certificate, and is false if ctx ends first.
func (g *Gate) AwaitLoaded(ctx context.Context) bool {
	for changed := g.Policies.Subscribe(); !g.Policies.Synced(); {
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	if g.Globals != nil {
		select {
		case <-g.Globals.Loaded():
		case <-ctx.Done():
			return false
		}
	}
	select {
	case <-g.Certs.Loaded():
		return true
	case <-ctx.Done():
		return false
	}
}

// serveReviews accepts no connection until the replica can judge a review, and
// then serves HTTP/1.1, which is all that the API server speaks to a Service.
func (g *Gate) serveReviews(ctx context.Context, listener net.Listener, handler http.Handler) error {
	if !g.AwaitLoaded(ctx) {
		return nil
	}
	g.serving.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Serving reviews", "address", listener.Addr().String(), "policies", len(g.Policies.Snapshot().Entries()))

	listener = tls.NewListener(listener, g.Certs.TLSConfig("http/1.1"))
	return serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.Certs.StillAccepts(r.TLS) {
			w.Header().Set("Connection", "close")
			http.Error(w, "the CA of the client certificate is no longer in --client-ca-file", http.StatusForbidden)
			return
		}
		if g.stopping.Load() {
			// The API server then dials another replica, instead of meeting a reset here later.
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}), g.Options)
}

// linger turns the replica unready when ctx ends, and returns once the Service
// has had time to notice.
func (g *Gate) linger(ctx context.Context) error {
	<-ctx.Done()
	g.stopping.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Shutting down")
	if g.serving.Load() {
		time.Sleep(g.Options.ShutdownDelay)
	}
	return nil
}
