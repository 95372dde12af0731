package main

import (
	"context"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

// defaultBackgroundUser is Kyverno's background controller, as its chart installs it.
const defaultBackgroundUser = "system:serviceaccount:kyverno:kyverno-background-controller"

type shadowOptions struct {
	enabled        bool
	backgroundUser string
}

func (o *shadowOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.enabled, "shadow", false,
		"Allow every request as it is, and only log and count what policies would have done. Nothing is written outside Sluice's namespace but its webhook configurations.")
	flags.StringVar(&o.backgroundUser, "shadow-background-user", defaultBackgroundUser,
		"With --shadow, or while standing by, the user that does the background work of the other policy engine. Sluice treats its requests and rights as its own.")
}

// runShadow runs the parts that judge requests. Those that write status, Events,
// reports, work or objects are never started, and nothing is handed to them.
func runShadow(ctx context.Context, o *options) error {
	o.webhooks.ForceFailOpen = true
	c, err := newComponents(ctx, o)
	if err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("In shadow mode: no policy is enforced")
	handler := c.shadowHandler(c.engine)
	srv := c.newServer()
	return srv.Run(ctx, c.guard.Protect(handler), server.NewRegistry(c.metrics, c.shadowLog),
		server.Stage{
			"replica": c.replica.Run,
			"leader":  c.whileLeading(srv, c.registrationParts()),
		},
		c.baseParts(),
	)
}

// shadowHandler returns the handler that allows every request, and notes what e would have done.
func (c *components) shadowHandler(e *engine.Engine) http.Handler {
	options := c.options.admission
	options.Shadow = true
	return admission.NewHandler(admission.Backend{
		Engine:     e,
		Policies:   server.NewRoutes(c.policies.Snapshot, c.cluster.Metadata()),
		Filter:     c.filter,
		Dispatcher: c.shadowLog,
		Meter:      c.metrics,
		Observers:  []admission.Observer{c.metrics, c.shadowLog, c.comparer},
	}, options)
}
