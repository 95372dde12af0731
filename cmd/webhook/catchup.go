package main

import (
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/work/catchup"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/updaterequest"
)

// behindAfter is how long work may wait to be stored before its replica counts
// as behind. A healthy API server takes milliseconds.
const behindAfter = 2 * time.Second

// connectCatchUp makes the part that catches up on missed triggers, and has this
// replica tell the leader when it misses some.
func (s *server) connectCatchUp(config *rest.Config, o *options) error {
	client, err := records.NewClient(config, o.namespace)
	if err != nil {
		return err
	}
	s.intake = &intake{meter: s.metrics, dispatcher: s.dispatcher, started: time.Now()}
	s.replica.ReportIntake(s.intake.report)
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

// intake notices the requests that this replica may have let through without storing their work.
type intake struct {
	meter      admission.Meter
	dispatcher *updaterequest.Dispatcher
	started    time.Time
	// unanswered counts the reviews that got no verdict, which failurePolicy: Ignore admits.
	unanswered atomic.Uint64
}

// Answered implements admission.Meter, and passes the answer on.
func (i *intake) Answered(answer admission.Answer) {
	failed := answer.Status == http.StatusTooManyRequests || answer.Status >= http.StatusInternalServerError
	if failed && answer.Webhook == admission.WebhookValidate {
		i.unanswered.Add(1)
	}
	i.meter.Answered(answer)
}

func (i *intake) report() replica.Intake {
	stats := i.dispatcher.Stats()
	return replica.Intake{
		Started: i.started,
		Lapses:  i.unanswered.Load() + stats.Deferred + stats.Lost,
		Behind:  !stats.OldestQueued.IsZero() && time.Since(stats.OldestQueued) > behindAfter,
	}
}
