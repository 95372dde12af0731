package requests

import (
	"time"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
)

// Failure is unfinished work whose last attempt went wrong.
type Failure struct {
	Key     inventory.Key
	Message string
	// Missing is what the attempt failed for want of.
	Missing []cluster.Missing
	// Loop says that the work was stopped as a loop.
	Loop bool
}

// Failures returns them in no order.
func (t *Tracker) Failures() []Failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	var failures []Failure
	for key, slots := range t.open {
		for _, s := range slots {
			if p := s.progress(); p.Status.Message != "" {
				failures = append(failures, Failure{Key: key, Message: p.Status.Message, Missing: p.Missing, Loop: p.Status.StoppedAtGeneration != 0})
			}
		}
	}
	return failures
}

// RetryNow ends the backoff of a key's failed work.
func (t *Tracker) RetryNow(key inventory.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.open[key] {
		s.progress().NotBefore = time.Time{}
		t.queue.Add(key, s.class())
	}
}
