package cleanup

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"sluice.dev/sluice/internal/notify"
)

type switchedWebhooks struct {
	notify.Hub
	on atomic.Bool
}

func (w *switchedWebhooks) ChecksSubmissions() bool { return w.on.Load() }

func TestCleanupRunsOnlyWhileChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var webhooks switchedWebhooks
		var running atomic.Bool
		part := WhileChecked(&webhooks, func(ctx context.Context) error {
			running.Store(true)
			<-ctx.Done()
			running.Store(false)
			return nil
		})
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- part(ctx) }()
		for step, on := range []bool{false, true, true, false, true} {
			webhooks.on.Store(on)
			webhooks.Notify()
			if synctest.Wait(); running.Load() != on {
				t.Errorf("step %d: running is %t", step, !on)
			}
		}
		cancel()
		if err := <-done; err != nil || running.Load() {
			t.Errorf("it ended with %v, and running is %t", err, running.Load())
		}
	})
}
