package main

import (
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/results/metrics"
	"sluice.dev/sluice/internal/work/cleanup"
	"sluice.dev/sluice/pkg/engine"
)

// cleanupParts delete objects on a schedule, or by their TTL label.
type cleanupParts struct {
	labels    *cleanup.LabelReviewer
	expirer   *cleanup.Expirer
	scheduler *cleanup.Scheduler
	metrics   *metrics.Cleanup
}

// buildCleanup builds the parts that act as the cleanup account.
func (c *components) buildCleanup() error {
	o, parts := c.options, &c.cleanup
	account, err := cleanup.NewAccount(c.config, o.namespace, o.cluster)
	if err != nil {
		return err
	}
	exemptions := cleanup.Exemptions{Filter: c.filter, Namespaces: o.webhooks.ExemptNamespaces}
	parts.labels = &cleanup.LabelReviewer{Account: account, Authorizer: c.cluster, Exemptions: exemptions}
	// The expirer is built next, before any scrape.
	parts.metrics = metrics.NewCleanup(c.policies, func() []engine.APIResource { return parts.expirer.Watched() }, o.metrics)
	parts.expirer = cleanup.NewExpirer(c.cluster, account, exemptions, parts.metrics)
	parts.scheduler = cleanup.NewScheduler(cleanup.Dependencies{
		Engine:   c.newEngine(account.Lookups(c.cluster), account.Streamer(), o.engine),
		Account:  account,
		Client:   c.cluster.Dynamic(),
		Policies: c.policies,
		Filter:   c.filter,
		Events:   c.events,
		Meter:    parts.metrics,
		Clock:    clock.RealClock{},
	})
	return nil
}
