package standby

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/notify"
)

type settablePhases struct {
	notify.Hub
	phase atomic.Value
}

func (p *settablePhases) Phase() handover.Phase {
	phase, _ := p.phase.Load().(handover.Phase)
	return phase
}

func (p *settablePhases) set(phase handover.Phase) {
	p.phase.Store(phase)
	p.Notify()
	synctest.Wait()
}

func TestADutyRunsOnlyInItsPhases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		phases := &settablePhases{}
		var starts, running atomic.Int32
		duty := NewDuty(phases, handover.Phase.Works, func(ctx context.Context) error {
			starts.Add(1)
			running.Add(1)
			defer running.Add(-1)
			<-ctx.Done()
			return ctx.Err()
		})
		go func() {
			if err := duty.Run(t.Context()); err != nil {
				t.Error(err)
			}
		}()
		for _, step := range []struct {
			phase           handover.Phase
			starts, running int32
		}{
			{"", 0, 0},
			{handover.StandingBy, 0, 0},
			{handover.HandingOver, 0, 0},
			{handover.TakingOver, 1, 1},
			{handover.Active, 1, 1},
			{handover.HandingBack, 1, 1},
			{handover.Draining, 1, 0},
			{handover.Active, 2, 1},
		} {
			phases.set(step.phase)
			if starts.Load() != step.starts || running.Load() != step.running || !duty.follows(step.phase) {
				t.Errorf("in %q it has started %d times and runs %d times, want %+v", step.phase, starts.Load(), running.Load(), step)
			}
		}
	})
}

func TestADutyEndsWithTheFailureOfItsPart(t *testing.T) {
	phases := &settablePhases{}
	phases.phase.Store(handover.Active)
	failure := errors.New("broken")
	duty := NewDuty(phases, handover.Phase.Works, func(context.Context) error { return failure })
	if err := duty.Run(t.Context()); !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
}
