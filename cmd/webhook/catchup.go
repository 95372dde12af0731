package main

import (
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/server"
	"sluice.dev/sluice/internal/work/catchup"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// connectCatchUp makes the part that catches up on missed triggers, and has this
// replica tell the leader when it misses some.
func (s *components) connectCatchUp(config *rest.Config, o *options) error {
	client, err := records.NewClient(config, o.namespace)
	if err != nil {
		return err
	}
	s.intake = server.NewIntake(s.metrics, s.dispatcher)
	s.replica.ReportIntake(s.intake.Report)
	s.catchUp = catchup.NewController(catchup.Dependencies{
		Scanner: &catchup.Scanner{
			Engine: s.engine, Cluster: s.cluster, Filter: s.filter, Webhooks: s.webhooks, Records: client, Dispatcher: s.dispatcher,
			Conditions: engine.CompileSharedConditions(s.webhooks.SharedConditions()),
		},
		Leases:   s.cluster.Typed().CoordinationV1().Leases(o.namespace),
		Policies: s.policies, Webhooks: s.webhooks, Replicas: s.replica, Events: s.events,
	})
	return nil
}
