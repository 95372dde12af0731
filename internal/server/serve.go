package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

// serve answers on listener until ctx ends, and then on the connections that are
// open, until no request has come for quietPeriod. Requests get ctx's logger, but
// do not end with it.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, quietPeriod time.Duration, o Options) error {
	log := logr.FromContextOrDiscard(ctx)
	// The router searches all parents of a request's context, so it gets as few as possible.
	base := logr.NewContext(context.Background(), log)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		ReadTimeout:    o.ReadTimeout,
		WriteTimeout:   o.WriteTimeout,
		IdleTimeout:    o.IdleTimeout,
		MaxHeaderBytes: o.MaxHeaderBytes,
		BaseContext:    func(net.Listener) context.Context { return base },
		ErrorLog:       slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelInfo),
	}
	limitConnections(server, o.MaxConnections, log)
	if o.HandshakeFailed != nil {
		reportFailedHandshakes(server, o.HandshakeFailed)
	}
	// The quiet period must end before the drain times out, or an idle connection would fail the shutdown.
	connections := newDrainer(server, min(quietPeriod, o.DrainTimeout/2))
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	drain, cancel := context.WithTimeout(base, o.DrainTimeout)
	defer cancel()
	stopClosing := context.AfterFunc(drain, func() { _ = server.Close() })
	defer stopClosing()
	_ = listener.Close() // This ends Serve, and leaves its connections open.
	<-served
	if err := connections.drain(drain); err != nil {
		return errors.Join(fmt.Errorf("draining %s: %w", listener.Addr(), err), server.Close())
	}
	return nil
}
