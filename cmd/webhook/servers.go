package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
)

type serverOptions struct {
	maxConnections, maxHeaderBytes int
	writeTimeout                   time.Duration
	listen, healthListen           string
	readTimeout, idleTimeout       time.Duration
	shutdownDelay                  time.Duration
	drainTimeout                   time.Duration
	profile                        bool
	// handshakeFailed, if set, is called for each TLS handshake that fails.
	handshakeFailed func()
}

func (o *serverOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", ":9443", "Address that reviews are served on, over HTTPS.")
	flags.StringVar(&o.healthListen, "health-listen", ":8000", "Address that /healthz, /readyz and /metrics are served on, over HTTP.")
	flags.BoolVar(&o.profile, "profile", false, "Serve Go's profiles at /debug/pprof on --health-listen, to anyone who can reach it.")
	flags.DurationVar(&o.readTimeout, "read-timeout", 10*time.Second, "Longest time that a client may take to send a request.")
	flags.DurationVar(&o.writeTimeout, "write-timeout", 35*time.Second, "Longest time from a request until its client has taken the answer. Keep it above --max-review-time.")
	flags.IntVar(&o.maxConnections, "max-connections", 1500, "Most open connections on each port. More wait. Keep it above --max-concurrent-reviews.")
	flags.IntVar(&o.maxHeaderBytes, "max-header-bytes", 8<<10, "Most bytes of headers in a request.")
	flags.DurationVar(&o.idleTimeout, "idle-timeout", 2*time.Minute,
		"How long an unused connection stays open. Keep it above the API server's 90s: a review that meets a closing connection is not sent again.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second,
		"How long to go on serving after SIGTERM, unready, while the Service stops sending here. With --webhook-url the default is 0.")
	flags.DurationVar(&o.drainTimeout, "drain-timeout", 30*time.Second, "Longest wait at shutdown for the requests in progress.")
}

// serve answers on listener until ctx ends, and then on the connections that are
// open. Requests get ctx's values, but do not end with it.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, o serverOptions) error {
	base, log := context.WithoutCancel(ctx), logr.FromContextOrDiscard(ctx)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		ReadTimeout:    o.readTimeout,
		WriteTimeout:   o.writeTimeout,
		IdleTimeout:    o.idleTimeout,
		MaxHeaderBytes: o.maxHeaderBytes,
		BaseContext:    func(net.Listener) context.Context { return base },
		ErrorLog:       slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelInfo),
	}
	limitConnections(server, o.maxConnections, log)
	if o.handshakeFailed != nil {
		reportFailedHandshakes(server, o.handshakeFailed)
	}
	connections := newDrainer(server)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	drain, cancel := context.WithTimeout(base, o.drainTimeout)
	defer cancel()
	defer context.AfterFunc(drain, func() { _ = server.Close() })()
	_ = listener.Close() // which ends Serve, and leaves its connections alone
	<-served
	if err := connections.drain(drain); err != nil {
		return errors.Join(fmt.Errorf("draining %s: %w", listener.Addr(), err), server.Close())
	}
	return nil
}

// healthHandler serves probes and metrics. unready says why the replica should
// get no reviews, or returns "".
func healthHandler(unready func() string, metrics prometheus.Gatherer, profile bool) http.Handler {
	router := chi.NewRouter()
	if profile {
		router.Mount("/debug", middleware.Profiler())
	}
	router.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	router.Get("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if reason := unready(); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	router.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	return router
}

func newRegistry(own ...prometheus.Collector) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(own...)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
