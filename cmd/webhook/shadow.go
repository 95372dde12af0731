package main

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/pkg/admission"
)

type shadowOptions struct {
	enabled        bool
	backgroundUser string
}

func (o *shadowOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.enabled, "shadow", false,
		"Allow every request as it is, and only log and count what policies would have done. Nothing is written outside Sluice's namespace but its webhook configurations.")
	flags.StringVar(&o.backgroundUser, "shadow-background-user", "system:serviceaccount:kyverno:kyverno-background-controller",
		"With --shadow, the user who really carries out background work. Its requests and rights stand in for Sluice's own.")
}

// runShadow runs the parts that judge requests. Those that write status, Events,
// reports, work or objects are never started, and nothing is handed to them.
func runShadow(ctx context.Context, o *options) error {
	o.admission.Shadow, o.webhooks.ForceFailOpen = true, true
	s, err := newComponents(ctx, o)
	if err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("In shadow mode: no policy is enforced")
	gate := s.gate(o)
	handler := admission.NewHandler(admission.Backend{
		Engine:     s.engine,
		Policies:   server.NewRoutes(s.policies.Snapshot, s.cluster.Metadata()),
		Filter:     s.filter,
		Dispatcher: s.ledger,
		Meter:      s.metrics,
		Observers:  []admission.Observer{s.metrics, s.ledger},
	}, o.admission)
	register := func(ctx context.Context) error { return s.leadWith(ctx, nil) }
	return gate.Run(ctx, s.guard.Protect(handler), server.NewRegistry(s.metrics, s.ledger),
		server.Stage{"replica": s.replica.Run, "leader": s.campaign(gate, register)},
		server.Stage{
			"policies":      s.policies.Run,
			"metrics":       s.metrics.Run,
			"globalcontext": s.globals.Run,
			"secrets":       s.guard.Run,
			"certs":         s.certs.Run,
			"cluster":       s.cluster.Run,
		},
	)
}
