package report

import (
	"fmt"
	"testing"
	"time"

	"sluice.dev/sluice/internal/policy/policycache"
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

func TestRemovalsAndTheResultsOfAnEditedPolicyAreUrgent(t *testing.T) {
	current, earlier := *policy, *policy
	current.Generation, earlier.Generation = 2, 1
	collector := NewCollector(mustWriter(t))
	collector.policies = fixedPolicies{policycache.NewSnapshot(policycache.Entry{Key: current.Key, Program: &current})}
	for name, c := range map[string]struct {
		result engine.Result
		urgent bool
	}{
		"a pass":             {engine.Result{Rule: &engine.Rule{Program: &current, Synchronize: true}, Status: engine.Pass}, false},
		"a removal":          {engine.Result{Rule: &engine.Rule{Program: &current, Synchronize: true}}, true},
		"a pass before edit": {engine.Result{Rule: &engine.Rule{Program: &earlier, Synchronize: true}, Status: engine.Pass}, true},
	} {
		if got := collector.isUrgent(&c.result); got != c.urgent {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
