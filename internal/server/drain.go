package server

import (
	"context"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// unusedGrace is how long a new connection gets to send its first request.
	unusedGrace = 5 * time.Second
	// quietPeriod is the silence after which clients are taken to have moved on.
	// Until then they are still using up their pools, one request a connection.
	quietPeriod = 250 * time.Millisecond
	drainPoll   = 10 * time.Millisecond
)

// drainer ends a server's connections without losing a request. The API server
// keeps spare connections, and does not repeat a review whose connection breaks.
// http.Server.Shutdown would hang up on any request that arrives after it began.
type drainer struct {
	mu      sync.Mutex
	open    map[net.Conn]connState
	lastUse time.Time
}

type connState struct {
	state http.ConnState
	since time.Time
}

// newDrainer follows the connections of a server that has not started.
func newDrainer(server *http.Server) *drainer {
	d, next := &drainer{open: map[net.Conn]connState{}}, server.ConnState
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		d.note(conn, state)
		next(conn, state)
	}
	return d
}

func (d *drainer) note(conn net.Conn, state http.ConnState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastUse = time.Now()
	if state == http.StateClosed || state == http.StateHijacked {
		delete(d.open, conn)
	} else {
		d.open[conn] = connState{state, d.lastUse}
	}
}

// drain returns once no connection is left, or ctx ends. The server must accept
// no more, and close each after its answer.
func (d *drainer) drain(ctx context.Context) error {
	for d.closeAbandoned() > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(drainPoll):
		}
	}
	return nil
}

// closeAbandoned closes the connections on which no request is expected, and
// returns how many were open.
func (d *drainer) closeAbandoned() int {
	d.mu.Lock()
	open, quiet := maps.Clone(d.open), time.Since(d.lastUse) >= quietPeriod
	d.mu.Unlock()
	for conn, c := range open {
		if quiet && (c.state == http.StateIdle || c.state == http.StateNew && time.Since(c.since) >= unusedGrace) {
			_ = conn.Close()
		}
	}
	return len(open)
}
