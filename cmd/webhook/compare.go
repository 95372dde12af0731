package main

import (
	"context"
	"strconv"
	"strings"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/shadow/compare"
	"sluice.dev/sluice/internal/server/standby"
	"sluice.dev/sluice/pkg/engine"
)

// buildComparer builds the part that compares Sluice's verdicts with Kyverno's while Sluice stands by.
func (c *components) buildComparer() error {
	o := c.options
	c.comparer = compare.New(compare.Dependencies{
		Cluster: c.cluster,
		Program: func(key engine.Key) *engine.Program {
			entry, _ := c.policies.Snapshot().Entry(key)
			return entry.Enforced()
		},
		Registered: func() bool { return c.follower.State().Acknowledged },
		Namespace:  o.namespace,
		// These are the flags whose absence can block a move.
		Flags: map[string]string{
			"exception-namespace":     o.exceptionNamespace,
			"http-allowed-hosts":      strings.Join(o.cluster.Calls.AllowedHosts, ","),
			"registry-allow-insecure": strconv.FormatBool(o.registry.AllowInsecure),
			"registry-secrets":        strings.Join(o.registry.Login.Secrets, ","),
			"tuf-mirror":              o.registry.TUFMirror,
		},
	})
	return nil
}

// compareWhileStandingBy returns the part that runs the comparer.
func (c *components) compareWhileStandingBy(srv *server.Server) server.Part {
	standsBy := func(phase handover.Phase) bool { return phase == handover.StandingBy }
	return standby.NewDuty(c.follower, standsBy, func(ctx context.Context) error {
		if !srv.AwaitLoaded(ctx) {
			return nil
		}
		return c.comparer.Run(ctx, c.standbyEngine(), c.follower.State().Since)
	}).Run
}
