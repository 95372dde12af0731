package queue

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// fixture runs a queue on a fake clock. A pass takes as long as its policy's name says.
type fixture struct {
	*Queue
	begun time.Time

	mu            sync.Mutex
	starts        map[inventory.Key][]time.Duration
	running, peak int
}

func withQueue(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{
			Queue:  New(Options{Requests: 4, Resyncs: 3, Listings: 1, Backlog: 2}),
			begun:  time.Now(),
			starts: map[inventory.Key][]time.Duration{},
		}
		ctx, stop := context.WithCancel(t.Context())
		var runner sync.WaitGroup
		runner.Go(func() { f.Run(ctx, f.work) })
		synctest.Wait()
		test(f)
		stop()
		runner.Wait()
	})
}

func (f *fixture) work(key inventory.Key) {
	f.mu.Lock()
	f.starts[key] = append(f.starts[key], time.Since(f.begun))
	f.running++
	f.peak = max(f.peak, f.running)
	f.mu.Unlock()
	duration, _ := time.ParseDuration(key.Policy.Name)
	time.Sleep(duration)
	f.mu.Lock()
	f.running--
	f.mu.Unlock()
}

func keyOf(duration string, n int) inventory.Key {
	return inventory.Key{Policy: engine.Key{Name: duration}, Name: strconv.Itoa(n)}
}

func (f *fixture) addMany(duration string, class Class, count int) {
	for n := range count {
		f.Add(keyOf(duration, n), class)
	}
}

// expect lets an hour go by, and compares the times at which a key's passes started.
func (f *fixture) expect(t *testing.T, key inventory.Key, want ...time.Duration) {
	t.Helper()
	time.Sleep(time.Hour)
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := f.starts[key]; !slices.Equal(got, want) {
		t.Errorf("%v started at %v, want %v", key, got, want)
	}
}

func TestAKeyNeverRunsTwiceAtOnceAndIsCoalesced(t *testing.T) {
	withQueue(t, func(f *fixture) {
		key := keyOf("2s", 0)
		for _, class := range []Class{Resync, Request, Request, Resync} {
			f.Add(key, class)
		}
		f.expect(t, key, 0, 2*time.Second)
	})
}

func TestTheEarliestDelayCounts(t *testing.T) {
	withQueue(t, func(f *fixture) {
		key := keyOf("1ms", 0)
		for _, delay := range []time.Duration{time.Minute, time.Second, 2 * time.Second} {
			f.AddAfter(key, Request, delay)
		}
		f.expect(t, key, time.Second)
	})
}

func TestARequestDoesNotWaitBehindResyncs(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.addMany("100ms", Resync, 100)
		f.Add(keyOf("100ms", 99), Request)
		f.expect(t, keyOf("100ms", 99), 0)
		if f.peak != 3+1 {
			t.Errorf("%d passes ran at once, want 3 resyncs and a request", f.peak)
		}
	})
}

func TestPoliciesTakeTurns(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.addMany("100ms", Request, 100)
		f.Add(keyOf("1ms", 0), Request)
		f.expect(t, keyOf("1ms", 0), 100*time.Millisecond)
	})
}

func TestHangingPoliciesLeaveAllWorkersToTheOthers(t *testing.T) {
	withQueue(t, func(f *fixture) {
		for seconds := 10; seconds < 20; seconds++ {
			f.addMany(strconv.Itoa(seconds)+"s", Request, 50)
		}
		const quiet = 5 * time.Second
		time.Sleep(quiet)
		f.addMany("100ms", Request, 8)
		f.expect(t, keyOf("100ms", 7), quiet+100*time.Millisecond)
		if f.peak > 4*maxPassesPerWorker {
			t.Errorf("%d passes ran at once", f.peak)
		}
	})
}

func TestTheBacklogIsPerPolicy(t *testing.T) {
	withQueue(t, func(f *fixture) {
		f.addMany("1m", Resync, 3+2)
		for policy, want := range map[string]time.Duration{"1ms": 0, "1m": time.Minute} {
			start := time.Now()
			if err := f.WaitForRoom(context.Background(), engine.Key{Name: policy}); err != nil || time.Since(start) != want {
				t.Errorf("%s had room after %v, with %v; want %v", policy, time.Since(start), err, want)
			}
		}
	})
}
