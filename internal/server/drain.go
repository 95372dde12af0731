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
	// reviewQuietPeriod is the silence after which the API server is taken to have moved on.
	// Until then it may still send one review on each connection of its pool. A review
	// that is sent just as its connection is closed fails, so the silence must be
	// longer than the gaps between the bursts of a busy cluster.
	reviewQuietPeriod = 2 * time.Second
	// probeQuietPeriod is shorter, because a GET whose connection breaks is sent again.
	probeQuietPeriod = 100 * time.Millisecond
	drainPoll        = 10 * time.Millisecond
)

// drainer ends a server's connections without losing a request. The API server
// keeps spare connections, and does not repeat a review whose connection breaks.
// http.Server.Shutdown would hang up on any request that arrives after it began.
type drainer struct {
	// quietPeriod is the silence after which idle connections are closed.
	quietPeriod time.Duration

	mu      sync.Mutex
	open    map[net.Conn]connState
	lastUse time.Time
}

type connState struct {
	state http.ConnState
	since time.Time
}

// newDrainer follows the connections of a server that has not started.
func newDrainer(server *http.Server, quietPeriod time.Duration) *drainer {
	d := &drainer{quietPeriod: quietPeriod, open: map[net.Conn]connState{}}
	next := server.ConnState
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		d.track(conn, state)
		next(conn, state)
	}
	return d
}

func (d *drainer) track(conn net.Conn, state http.ConnState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastUse = time.Now()
	if state == http.StateClosed || state == http.StateHijacked {
		delete(d.open, conn)
	} else {
		d.open[conn] = connState{state, d.lastUse}
	}
}

// drain returns once no connection is left, or ctx ends. The server must have
// stopped accepting connections, and must close each one after its next answer.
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
	open := maps.Clone(d.open)
	quiet := time.Since(d.lastUse) >= d.quietPeriod
	d.mu.Unlock()
	for conn, c := range open {
		neverUsed := c.state == http.StateNew && time.Since(c.since) >= unusedGrace
		if quiet && (c.state == http.StateIdle || neverUsed) {
			_ = conn.Close()
		}
	}
	return len(open)
}
