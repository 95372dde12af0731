package registry

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/pkg/engine"
)

// slowFetch answers after a time, and counts the fetches that have started and that are running.
type slowFetch struct {
	takes            time.Duration
	started, running atomic.Int64
}

func (s *slowFetch) get(ctx context.Context) (*answer, error) {
	s.started.Add(1)
	s.running.Add(1)
	defer s.running.Add(-1)
	select {
	case <-time.After(s.takes):
		return &answer{digest: "found"}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func askFor(patience time.Duration, f *flights, q question, s *slowFetch) (*answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return f.do(ctx, q, s.get)
}

func TestCallersShareAFetchThatOutlivesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, slow, q := &flights{current: map[question]*flight{}}, &slowFetch{takes: 5 * time.Second}, question{kind: askDigest}
		defer f.close()
		var callers sync.WaitGroup
		callers.Go(func() {
			if _, err := askFor(time.Second, f, q, slow); !errors.Is(err, engine.ErrUnreachable) {
				t.Errorf("the impatient caller got %v, want an outage", err)
			}
		})
		synctest.Wait()
		for range 10 {
			callers.Go(func() {
				if found, err := askFor(time.Minute, f, q, slow); err != nil || found.digest != "found" {
					t.Errorf("a patient caller got %v, %v", found, err)
				}
			})
		}
		callers.Wait()
		if got := slow.started.Load(); got != 1 {
			t.Errorf("%d fetches were made, want 1", got)
		}
	})
}

func TestFetchesThatNobodyWaitsForAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, hanging := &flights{current: map[question]*flight{}}, &slowFetch{takes: time.Hour}
		defer f.close()
		for i := range 3 * maxAbandoned {
			_, _ = askFor(time.Millisecond, f, question{kind: askSignatures, repository: strconv.Itoa(i)}, hanging)
		}
		synctest.Wait()
		if got := hanging.running.Load(); got != maxAbandoned {
			t.Errorf("%d fetches go on, want %d", got, maxAbandoned)
		}
		time.Sleep(fetchTimeout)
		synctest.Wait()
		if got := hanging.running.Load(); got != 0 {
			t.Errorf("%d fetches have outlived their time", got)
		}
	})
}

func TestOneRegistryCannotTakeEveryLargeFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var large largeFetches
		acquires := func(host string) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return large.acquire(ctx, host) == nil
		}
		for i, step := range []struct {
			host string
			want bool
		}{{"a", true}, {"a", true}, {"a", false}, {"b", true}, {"c", true}, {"d", false}} {
			if got := acquires(step.host); got != step.want {
				t.Errorf("step %d, for %s: got %t", i, step.host, got)
			}
		}
		time.AfterFunc(time.Millisecond, func() { large.release("b") })
		if !acquires("d") {
			t.Error("a waiting fetch did not start when another ended")
		}
	})
}
