package report

import (
	"fmt"
	"testing"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

func TestReportsOfSynchronizingRulesWaitForTheEndOfABurst(t *testing.T) {
	synced := &engine.Rule{Program: policy, Name: "synced", Type: engine.Generate, Synchronize: true}
	once := &engine.Rule{Program: policy, Name: "once", Type: engine.Generate}
	for name, c := range map[string]struct {
		rule      *engine.Rule
		results   int
		queueSize int
		age       time.Duration
		wait      bool
	}{
		"a burst":                         {synced, burstResults, 1000, 2 * time.Second, true},
		"a trickle":                       {synced, burstResults - 1, 1000, 2 * time.Second, false},
		"results that a crash would lose": {once, burstResults, 1000, 2 * time.Second, false},
		"a queue that is filling":         {synced, burstResults, 3 * burstResults, 2 * time.Second, false},
		"a burst that goes on":            {synced, burstResults, 1000, 9 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			// No report holds a pass, so a flush is done with these results without a request.
			collector := NewCollector(mustWriter(t, "--report-results=fail", fmt.Sprint("--report-queue-size=", c.queueSize)))
			for i := range c.results {
				trigger := cart
				trigger.Name = fmt.Sprint("cart-", i)
				collector.Record(trigger, engine.Result{Rule: c.rule, Status: engine.Pass})
			}
			now := time.Now().Add(c.age)
			collector.flush(t.Context(), now)
			if waited := len(collector.held) > 0; waited != c.wait {
				t.Errorf("%d reports are waiting", len(collector.held))
			}
			collector.flush(t.Context(), now)
			if len(collector.held) > 0 {
				t.Errorf("%d reports are waiting after a pause", len(collector.held))
			}
		})
	}
}
