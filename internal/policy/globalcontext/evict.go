package globalcontext

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
)

// evictedWaits paces an entry that did not fit. The waits are long, since each try
// reads as much as the budget holds.
var evictedWaits = backoff.Exponential{Initial: 30 * time.Second, Max: 10 * time.Minute}

// loadWithinBudget keeps an entry's data current until ctx ends. While the data does not
// fit in the budget, the entry fails and holds none.
func (s *Store) loadWithinBudget(ctx context.Context, e *entry) error {
	for evictions := 0; ctx.Err() == nil; evictions++ {
		if err := s.loadUntilEvicted(ctx, e); err != nil {
			return err
		}
		notify.Pause(ctx, evictedWaits.Jittered(evictions))
	}
	return nil
}

// loadUntilEvicted publishes an entry's data until ctx ends, or until the data does not fit.
func (s *Store) loadUntilEvicted(ctx context.Context, e *entry) (err error) {
	loading, evict := context.WithCancelCause(ctx)
	defer evict(nil)
	share := s.budget.open(evict)
	defer share.close()
	var source string
	if e.spec.APICall != nil {
		source = "spec.apiCall"
		err = poll(loading, e, share, s.cluster, s.options)
	} else {
		source = "spec.kubernetesResource"
		err = s.watchResource(loading, e, share)
	}
	if err == nil && ctx.Err() == nil {
		evicted := fmt.Errorf("%s: %w", source, context.Cause(loading))
		logr.FromContextOrDiscard(ctx).Error(evicted, "Dropped the data of a GlobalContextEntry")
		e.fail(evicted)
	}
	return err
}
