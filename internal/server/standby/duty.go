package standby

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sluice.dev/sluice/internal/cluster/handover"
)

// Phases tells the current phase.
type Phases interface {
	// Phase returns "" until the phase is known.
	Phase() handover.Phase
	Subscribe() <-chan struct{}
}

// Duty is a part of the server that runs only in some phases.
type Duty struct {
	phases  Phases
	changed <-chan struct{}
	due     func(handover.Phase) bool
	part    func(context.Context) error
	running atomic.Bool
}

// NewDuty returns a duty that runs part in the phases for which due is true. The part
// runs until its context ends, and must allow being run again.
func NewDuty(phases Phases, due func(handover.Phase) bool, part func(context.Context) error) *Duty {
	return &Duty{phases: phases, changed: phases.Subscribe(), due: due, part: part}
}

// Run starts and stops the part, until ctx ends or the part fails. It may then be called again.
func (d *Duty) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if d.due(d.phases.Phase()) {
			if err := d.runWhileDue(ctx); err != nil {
				return err
			}
			continue
		}
		select {
		case <-ctx.Done():
		case <-d.changed:
		}
	}
	return nil
}

func (d *Duty) runWhileDue(ctx context.Context) error {
	d.running.Store(true)
	defer d.running.Store(false)
	running, stop := context.WithCancel(ctx)
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return d.part(running) })
	// A part that is switched off returns at once, and is not started again in these phases.
	for running.Err() == nil && d.due(d.phases.Phase()) {
		select {
		case <-running.Done():
		case <-d.changed:
		}
	}
	stop()
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// follows reports whether the part has started or stopped as a phase demands.
func (d *Duty) follows(phase handover.Phase) bool { return d.running.Load() == d.due(phase) }
