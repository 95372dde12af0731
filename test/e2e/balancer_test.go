package e2e

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/test/localcluster"
)

// balancer stands for a Service on loopback. It gives each connection to the next
// ready replica, learns of readiness a little late, and never tries a second one.
type balancer struct {
	e *env
	// flags make a replica register the balancer's address.
	flags    []string
	replicas []*localcluster.Webhook
	ready    []atomic.Bool
	// open counts the connections to each replica.
	open []atomic.Int32
}

// startReplicas starts n replicas behind a balancer.
func (e *env) startReplicas(n int, flags ...string) *balancer {
	e.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	e.must(err)
	ctx, cancel := context.WithCancel(e.ctx)
	var group sync.WaitGroup
	e.t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		group.Wait()
	})
	b := &balancer{
		e:     e,
		flags: append(slices.Clone(flags), "--webhook-url=https://"+listener.Addr().String()),
		ready: make([]atomic.Bool, n),
		open:  make([]atomic.Int32, n),
	}
	for i := range n {
		w := e.startWebhook(b.flags...)
		b.replicas = append(b.replicas, w)
		group.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) { b.ready[i].Store(w.Ready(ctx) == nil) }, 100*time.Millisecond)
		})
	}
	b.awaitReady()
	group.Go(func() {
		for next := 0; ; {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			for range n {
				if next = (next + 1) % n; b.ready[next].Load() {
					break
				}
			}
			address := strings.TrimPrefix(b.replicas[next].URL, "https://")
			open := &b.open[next]
			open.Add(1)
			group.Go(func() {
				defer open.Add(-1)
				splice(ctx, client, address)
			})
		}
	})
	return b
}

// splice joins a client to an address, until either hangs up or ctx ends.
func splice(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	var group sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		group.Go(func() {
			_, _ = io.Copy(to, from) // the ends see for themselves what broke
			_ = to.Close()
		})
	}
	group.Wait()
}

// stop stops a replica under load. The load goes on while the balancer learns of it, and then
// rests until the replica has hung up. HTTP/1.1 cannot close an idle connection without failing
// a request that is sent in the same instant, and on a starved machine that instant is long.
func (b *balancer) stop(w *localcluster.Webhook, load *load) {
	b.e.t.Helper()
	i := slices.Index(b.replicas, w)
	w.Terminate()
	b.e.eventually(func() error {
		if b.ready[i].Load() {
			return errors.New(w.URL + " is still ready")
		}
		return nil
	})
	load.rest(func() {
		b.e.must(w.Wait())
		b.e.eventually(func() error {
			if b.open[i].Load() > 0 {
				return errors.New(w.URL + " still has connections")
			}
			return nil
		})
	})
}

// start starts a replica again, and waits until it is sent connections.
func (b *balancer) start(w *localcluster.Webhook) {
	b.e.t.Helper()
	b.e.must(w.Start(b.e.ctx, b.flags...))
	b.awaitReady()
}

func (b *balancer) awaitReady() {
	b.e.t.Helper()
	b.e.eventually(func() error {
		for i := range b.ready {
			if !b.ready[i].Load() {
				return errors.New(b.replicas[i].URL + " is not ready")
			}
		}
		return nil
	})
}
