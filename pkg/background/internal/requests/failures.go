package requests

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/inventory"
)

// Failure is unfinished work whose last attempt went wrong.
type Failure struct {
	Key     inventory.Key
	Policy  types.UID
	Message string
}

// Synced reports whether the tracker holds all that was stored when it started.
func (t *Tracker) Synced() bool { return t.informer.HasSynced() }

// Failures returns them in no order.
func (t *Tracker) Failures() []Failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	var failures []Failure
	for key, slots := range t.open {
		for _, s := range slots {
			if message := s.request.progress[s.index].Status.Message; message != "" {
				failures = append(failures, Failure{Key: key, Policy: s.request.spec.Policy.UID, Message: message})
			}
		}
	}
	return failures
}

// Hurry ends the backoff of a key's failed work.
func (t *Tracker) Hurry(key inventory.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.open[key] {
		s.request.progress[s.index].NotBefore = time.Time{}
		t.wake(key)
	}
}
