package eval

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachOwnerHasItsOwnTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lists turns
		var readers sync.WaitGroup
		start := time.Now()
		for range 2 * maxListsPerOwner {
			readers.Go(func() {
				_ = lists.do(t.Context(), "a", func() error {
					time.Sleep(time.Minute)
					return nil
				})
			})
		}
		synctest.Wait()
		for owner, want := range map[string]error{"a": context.DeadlineExceeded, "b": nil} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := lists.do(ctx, owner, func() error { return nil }); !errors.Is(err, want) {
				t.Errorf("%s got %v, want %v", owner, err, want)
			}
			cancel()
		}
		readers.Wait()
		if took := time.Since(start); took != 2*time.Minute || len(lists.queues) > 0 {
			t.Errorf("two rounds took %s, and left %d queues", took, len(lists.queues))
		}
	})
}
