package cleanup

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
)

// Webhooks says whether the API server has Sluice check who writes policies and TTL labels.
type Webhooks interface {
	ChecksSubmissions() bool
	// Subscribe signals when the answer may have changed.
	Subscribe() <-chan struct{}
}

// WhileChecked returns a part that runs another only while submissions are checked.
// Without the check, anybody who may label an object could have it deleted.
func WhileChecked(webhooks Webhooks, run func(context.Context) error) func(context.Context) error {
	changed := webhooks.Subscribe()
	await := func(ctx context.Context, checked bool) {
		for ctx.Err() == nil && webhooks.ChecksSubmissions() != checked {
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
	}
	runOnce := func(ctx context.Context) error {
		var watcher sync.WaitGroup
		defer watcher.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		watcher.Go(func() {
			await(ctx, false)
			stop()
		})
		return run(ctx)
	}
	return func(ctx context.Context) error {
		for await(ctx, true); ctx.Err() == nil; await(ctx, true) {
			if err := runOnce(ctx); err != nil || ctx.Err() != nil {
				return err
			}
			logr.FromContextOrDiscard(ctx).Info("Cleanup is paused until the webhooks that check policies and TTL labels are back")
		}
		return nil
	}
}
