package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/policy/filter"
	"sluice.dev/sluice/internal/results/metrics"
	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/server/certs"
	"sluice.dev/sluice/internal/server/standalone"
	"sluice.dev/sluice/internal/version"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/updaterequest"
)

// clusterFlags would change what is enforced, or where, and need a cluster to do so.
var clusterFlags = []string{
	"kubeconfig", "shadow", "registry-secrets", "exclude-roles", "exclude-cluster-roles", "tls-secret", "tls-secret-external", "force-failure-policy-ignore",
	"webhook-url", "webhook-exempt-namespaces", "webhook-namespace-selector", "webhook-object-selector", "webhook-match-conditions",
}

// checkStandalone refuses the flags that --policy-dir could only ignore, and sets
// the defaults that differ without a cluster.
func (o *options) checkStandalone(flags *pflag.FlagSet) error {
	if !flags.Changed("policy-dir") {
		return nil
	}
	if o.standalone.Dir == "" {
		return errors.New("--policy-dir must name a directory")
	}
	for _, name := range clusterFlags {
		if flags.Changed(name) {
			return fmt.Errorf("--%s needs a cluster, and --policy-dir uses none", name)
		}
	}
	if !flags.Changed("exception-namespace") {
		o.exceptionNamespace = "*" // whoever can add an exception can also remove the policy
	}
	if !flags.Changed("shutdown-delay") {
		o.server.ShutdownDelay = 0
	}
	o.standalone.ExceptionNamespace = o.exceptionNamespace
	return nil
}

// runStandalone serves the policies of a directory, and never contacts a cluster.
func runStandalone(ctx context.Context, o *options) error {
	logr.FromContextOrDiscard(ctx).Info("Starting", "version", version.String(), "directory", o.standalone.Dir)
	images, err := newImages(o)
	if err != nil {
		return err
	}
	dir, err := standalone.Open(ctx, o.standalone, o.engine)
	if err != nil {
		return err
	}
	exemptions, err := filter.New(dir.Cluster(), o.namespace, o.filter)
	if err != nil {
		return err
	}
	certificate, err := certs.New(nil, o.certs)
	if err != nil {
		return err
	}
	none := func() uint64 { return 0 }
	counts, err := metrics.New(metrics.Sources{
		Policies:          dir,
		Dispatch:          func() updaterequest.Stats { return updaterequest.Stats{} },
		CertificateExpiry: certificate.Expiry,
		Leading:           func() bool { return true },
		DroppedEvents:     none,
		DroppedReports:    none,
		Suspended:         func() int { return 0 },
		Unenforced:        func() bool { return false },
	}, o.metrics)
	if err != nil {
		return err
	}
	backend := dir.Backend()
	backend.Filter = exemptions
	backend.Meter = counts
	backend.Observers = []admission.Observer{counts}
	srv := &server.Server{Policies: dir, Certs: certificate, Options: o.server}
	return srv.Run(ctx, admission.NewHandler(backend, o.admission), server.NewRegistry(counts),
		server.Stage{"policies": dir.Run, "metrics": counts.Run, "certs": certificate.Run, "images": images.Run})
}
