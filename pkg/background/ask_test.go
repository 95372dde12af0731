package background

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// withAsks runs a queue of one turn and one place, on a clock of its own.
func withAsks(t *testing.T, test func(t *testing.T, s *asks, expectWoken func(name string))) {
	synctest.Test(t, func(t *testing.T) {
		s, woken := newAsks(1, 1), make(chan string, 8)
		go s.run(t.Context(), func(key inventory.Key) { woken <- key.Name }) // the bubble waits for it
		test(t, s, func(want string) {
			t.Helper()
			synctest.Wait()
			got := ""
			if len(woken) > 0 {
				got = <-woken
			}
			if got != want {
				t.Fatalf("woken: %q, want %q", got, want)
			}
		})
	})
}

func TestAsksMergeAndRunAtTheEarliestTime(t *testing.T) {
	withAsks(t, func(t *testing.T, s *asks, expectWoken func(string)) {
		key := inventory.Key{Name: "a"}
		s.add(key, asked{why: repair, due: time.Now().Add(time.Hour), attempts: 2, unrecorded: true})
		expectWoken("")
		if early, _ := s.take(key); early.why != 0 {
			t.Errorf("took %s before it was due", early.why)
		}
		s.add(key, asked{why: periodic})
		expectWoken("a")
		if got, _ := s.take(key); got.why != repair|periodic || got.attempts != 2 || !got.unrecorded {
			t.Errorf("took %+v, want both causes and what the failure left", got)
		}
	})
}

func TestAnAskDuringAPassWaitsForItsTurn(t *testing.T) {
	withAsks(t, func(_ *testing.T, s *asks, expectWoken func(string)) {
		key := inventory.Key{Name: "a"}
		s.add(key, asked{why: repair})
		expectWoken("a")
		_, done := s.take(key)
		s.add(key, asked{why: repair})
		expectWoken("")
		done()
		expectWoken("a")
	})
}

func TestAFullBacklogHoldsUpASweep(t *testing.T) {
	withAsks(t, func(t *testing.T, s *asks, expectWoken func(string)) {
		add := func(name string, want error) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := s.addWhenRoom(ctx, inventory.Key{Name: name}, engine.Ref{}, backfill); !errors.Is(err, want) {
				t.Fatalf("adding %s: %v, want %v", name, err, want)
			}
		}
		add("a", nil)
		expectWoken("a")
		add("b", context.DeadlineExceeded)
		_, done := s.take(inventory.Key{Name: "a"})
		done()
		add("b", nil)
		expectWoken("b")
	})
}
