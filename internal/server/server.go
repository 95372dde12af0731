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

// Server holds the two listeners of a replica, and decides when it is ready for
// reviews. Without a cluster, Globals and Replica are nil.
type Server struct {
	Policies interface {
		Synced() bool
		Subscribe() <-chan struct{}
		Snapshot() *policycache.Snapshot
	}
	Globals *globalcontext.Store
	Certs   *certs.Manager
	Replica *replica.Replica
	// PhaseKnown, unless it is nil, is closed once the replica knows whether it stands by.
	PhaseKnown <-chan struct{}
	Options    Options

	serving, stopping atomic.Bool
}

// Run serves reviews, probes and metrics, and runs the stages, until ctx ends or a
// part fails. It then turns unready, answers the last reviews, stops the stages in
// order, and stops serving probes last.
func (s *Server) Run(ctx context.Context, handler http.Handler, metrics prometheus.Gatherer, stages ...Stage) error {
	reviews, err := net.Listen("tcp", s.Options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = reviews.Close() }()
	probes, err := net.Listen("tcp", s.Options.HealthListen)
	if err != nil {
		return fmt.Errorf("--health-listen: %w", err)
	}

	health := healthHandler(s.unready, metrics, s.Options.Profile)
	first := []Stage{
		{"gate": s.delayShutdown},
		{"admission": func(ctx context.Context) error { return s.serveReviews(ctx, reviews, handler) }},
	}
	last := Stage{
		"heap": func(ctx context.Context) error {
			heap.KeepHeadroom(ctx, s.Options.HeapHeadroom)
			return nil
		},
		"health": func(ctx context.Context) error { return serve(ctx, probes, health, probeQuietPeriod, s.Options) },
	}
	return RunStages(ctx, slices.Concat(first, stages, []Stage{last})...)
}

// unready returns why the replica should be sent no reviews, or "".
func (s *Server) unready() string {
	switch {
	case s.stopping.Load():
		return "shutting down"
	case !s.Policies.Synced():
		return "policies are not compiled yet"
	case !s.serving.Load():
		return "the certificate, the GlobalContextEntries or the state of the handover are not loaded yet"
	case !s.Certs.Trusted():
		return "the webhook configurations do not trust the certificate yet"
	case s.Replica != nil && !s.Replica.Announced():
		return "the replica's Lease is not written yet"
	default:
		return ""
	}
}

// AwaitLoaded waits for the policies, the GlobalContextEntries, the phase and the
// certificate, and returns false if ctx ends first.
func (s *Server) AwaitLoaded(ctx context.Context) bool {
	for changed := s.Policies.Subscribe(); !s.Policies.Synced(); {
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	if s.Globals != nil {
		select {
		case <-s.Globals.Loaded():
		case <-ctx.Done():
			return false
		}
	}
	if s.PhaseKnown != nil {
		select {
		case <-s.PhaseKnown:
		case <-ctx.Done():
			return false
		}
	}
	select {
	case <-s.Certs.Loaded():
		return true
	case <-ctx.Done():
		return false
	}
}

// serveReviews accepts no connection until the replica can judge a review, and
// then serves HTTP/1.1, which is all that the API server speaks to a Service.
func (s *Server) serveReviews(ctx context.Context, listener net.Listener, handler http.Handler) error {
	if !s.AwaitLoaded(ctx) {
		return nil
	}
	s.serving.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Serving reviews", "address", listener.Addr().String(), "policies", len(s.Policies.Snapshot().Entries()))

	listener = tls.NewListener(listener, s.Certs.TLSConfig("http/1.1"))
	return serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.Certs.StillAccepts(r.TLS) {
			w.Header().Set("Connection", "close")
			http.Error(w, "the CA of the client certificate is no longer in --client-ca-file", http.StatusForbidden)
			return
		}
		if s.stopping.Load() {
			// The API server then dials another replica, instead of meeting a reset here later.
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	}), reviewQuietPeriod, s.Options)
}

// delayShutdown turns the replica unready when ctx ends, and returns once the Service
// has had time to notice.
func (s *Server) delayShutdown(ctx context.Context) error {
	<-ctx.Done()
	s.stopping.Store(true)
	logr.FromContextOrDiscard(ctx).Info("Shutting down")
	if s.serving.Load() {
		time.Sleep(s.Options.ShutdownDelay)
	}
	return nil
}
