package main

import (
	"context"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/results"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/standby"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/admission"
)

// runEnforcing serves a cluster until ctx ends or a part fails. It enforces the
// policies, except while it stands by beside Kyverno.
func runEnforcing(ctx context.Context, o *options) error {
	o.webhooks.TTL = true
	o.engine.CleanupUsername = cleanup.Username(o.namespace)
	c, err := newComponents(ctx, o)
	if err != nil {
		return err
	}
	handler := c.handlerByPhase(admission.Backend{
		Engine:     c.engine,
		Policies:   server.NewRoutes(c.policies.Snapshot, c.cluster.Metadata()),
		Filter:     c.filter,
		Dispatcher: c.dispatcher,
		Hints:      c.hints,
		TTL:        c.cleanup.labels,
		Meter:      c.intake,
		Observers:  []admission.Observer{c.sink(), c.scanner, c.collector},
	})
	srv := c.newServer()
	srv.PhaseKnown = c.follower.Known()
	// The stages stop in this order, after the last review has been answered.
	return srv.Run(ctx, c.guard.Protect(handler), server.NewRegistry(c.metrics, c.cleanup.metrics, c.shadowLog),
		server.Stage{
			"dispatch": c.dispatcher.Run,
			"hints":    c.hints.Run,
			"arbiter":  standby.NewDuty(c.follower, handover.Phase.SharesMutation, c.arbiter.Run).Run,
			"compare":  c.compareWhileStandingBy(srv),
			"replica":  c.replica.Run,
			"leader":   c.whileLeading(srv, server.Together(c.registrationParts(), c.controllerParts())),
		},
		server.Stage{
			"status":  c.status.Run,
			"reports": c.collector.Run,
		},
		server.Together(c.baseParts(), server.Stage{
			"handover": c.follower.Run,
			"events":   c.events.Run,
			"reports":  c.reports.Run,
		}),
	)
}

// baseParts are what every replica needs to judge a review, in shadow mode too.
func (c *components) baseParts() server.Stage {
	return server.Stage{
		"policies":      c.policies.Run,
		"metrics":       c.metrics.Run,
		"globalcontext": c.globals.Run,
		"images":        c.images.Run,
		"secrets":       c.guard.Run,
		"certs":         c.certs.Run,
		"cluster":       c.cluster.Run,
	}
}

// registrationParts are what the leader runs to register the webhooks, in shadow mode too.
func (c *components) registrationParts() server.Stage {
	return server.Stage{
		"webhooks": c.webhooks.Run,
		"peers":    c.replica.Peers().Run,
		"secrets":  c.rotator.Run,
	}
}

// whileLeading returns a part that stands for election, and runs stage whenever
// this replica is the leader.
func (c *components) whileLeading(srv *server.Server, stage server.Stage) server.Part {
	lead := func(ctx context.Context) error {
		c.leading.Store(true)
		defer c.leading.Store(false)
		return server.RunStages(ctx, stage)
	}
	return func(ctx context.Context) error {
		// A replica that cannot serve must not hold the Lease.
		if !srv.AwaitLoaded(ctx) {
			return nil
		}
		return c.replica.Lead(ctx, lead)
	}
}

func (c *components) newServer() *server.Server {
	options := c.options.server
	options.HandshakeFailed = c.failedCalls.Add
	return &server.Server{Policies: c.policies, Globals: c.globals, Certs: c.certs, Replica: c.replica, Options: options}
}

// sink is where the results of reviews, scans and background work go.
func (c *components) sink() results.Sink { return results.Sinks{c.status, c.metrics, c.events} }
