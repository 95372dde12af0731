package fresh

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersThatWaitShareTheNextRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, failure := time.Now(), errors.New("refused")
		var starts []time.Duration
		reader := NewReader(func(context.Context) error {
			starts = append(starts, time.Since(start))
			time.Sleep(time.Second)
			if len(starts) == 1 {
				return nil
			}
			return failure
		}, time.Minute)

		var group sync.WaitGroup
		call := func(want error) {
			group.Go(func() {
				if err := reader.Read(t.Context()); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			})
			synctest.Wait()
		}
		call(nil)
		for range 10 {
			call(failure)
		}
		group.Wait()
		if len(starts) != 2 || starts[0] != 0 || starts[1] != time.Minute {
			t.Errorf("reads began at %v, want at once and after the gap", starts)
		}
	})
}
