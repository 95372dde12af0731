package server

import (
	"crypto/tls"
	"net"
	"net/http"

	"github.com/go-logr/logr"
)

// limitConnections makes a server with one listener serve at most limit
// connections. More wait in the kernel's queue, where they take none of our
// memory. Once the limit is reached, keep-alive is switched off until half of the
// connections have closed, so that idle connections cannot keep new ones waiting.
func limitConnections(server *http.Server, limit int, log logr.Logger) {
	open := make(chan struct{}, limit)
	atLimit := false // This needs no lock, since only the accepting goroutine reports StateNew.
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			<-open
		}
		if state != http.StateNew {
			return
		}
		if n := len(open); !atLimit && n == limit {
			atLimit = true
			log.Info("Reached --max-connections, so closing each connection after its request", "limit", limit)
			server.SetKeepAlivesEnabled(false)
		} else if atLimit && n <= limit/2 {
			atLimit = false
			server.SetKeepAlivesEnabled(true)
		}
		open <- struct{}{}
	}
}

// reportFailedHandshakes calls failed for each connection that closes in the middle
// of its TLS handshake, as the API server's does if it distrusts the certificate.
// A probe that only connects has agreed on no version, and does not count.
func reportFailedHandshakes(server *http.Server, failed func()) {
	next := server.ConnState
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if secured, ok := conn.(*tls.Conn); ok && state == http.StateClosed {
			if s := secured.ConnectionState(); s.Version != 0 && !s.HandshakeComplete {
				failed()
			}
		}
		next(conn, state)
	}
}
