package server

import (
	"net/http"
	"sync/atomic"
	"time"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/updaterequest"
)

// behindAfter is how long work may wait to be stored before its replica counts
// as behind. A healthy API server takes milliseconds.
const behindAfter = 2 * time.Second

// Intake notices the requests that this replica may have let through without storing their work.
type Intake struct {
	meter      admission.Meter
	dispatcher *updaterequest.Dispatcher
	started    time.Time
	// unanswered counts the reviews that got no verdict, which failurePolicy: Ignore admits.
	unanswered atomic.Uint64
}

// NewIntake returns an Intake that passes every answer on to meter.
func NewIntake(meter admission.Meter, dispatcher *updaterequest.Dispatcher) *Intake {
	return &Intake{meter: meter, dispatcher: dispatcher, started: time.Now()}
}

// Answered implements admission.Meter, and passes the answer on.
func (i *Intake) Answered(answer admission.Answer) {
	failed := answer.Status == http.StatusTooManyRequests || answer.Status >= http.StatusInternalServerError
	if failed && answer.Webhook == admission.WebhookValidate {
		i.unanswered.Add(1)
	}
	i.meter.Answered(answer)
}

// Report returns what the replica tells the leader in its Lease.
func (i *Intake) Report() replica.Intake {
	storedBefore := time.Now()
	stats := i.dispatcher.Stats()
	if !stats.OldestQueued.IsZero() {
		storedBefore = stats.OldestQueued
	}
	return replica.Intake{
		Started:      i.started,
		Lapses:       i.unanswered.Load() + stats.Deferred + stats.Lost,
		Behind:       time.Since(storedBefore) > behindAfter,
		StoredBefore: storedBefore,
	}
}
