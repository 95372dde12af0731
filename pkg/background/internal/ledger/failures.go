package ledger

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/background/internal/inventory"
)

// Failure is unfinished work whose last attempt went wrong.
type Failure struct {
	Key     inventory.Key
	Policy  types.UID
	Message string
}

// Synced reports whether the ledger holds all that was stored when it started.
func (l *Ledger) Synced() bool { return l.informer.HasSynced() }

// Failures returns them in no order.
func (l *Ledger) Failures() []Failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	var failures []Failure
	for key, slots := range l.open {
		for _, s := range slots {
			if message := s.request.progress[s.index].Status.Message; message != "" {
				failures = append(failures, Failure{Key: key, Policy: s.request.spec.Policy.UID, Message: message})
			}
		}
	}
	return failures
}

// Hurry ends the backoff of a key's failed work.
func (l *Ledger) Hurry(key inventory.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.open[key] {
		s.request.progress[s.index].NotBefore = time.Time{}
		l.wake(key)
	}
}
