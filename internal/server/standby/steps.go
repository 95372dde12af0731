package standby

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/notify"
)

const (
	// patience is how long a step may fail before the state says why. Most succeed sooner.
	patience = time.Second
	// maxWaitingBytes bounds that reason.
	maxWaitingBytes = 1000
	// stepTimeout ends an attempt that hangs. The longest goes through all triggers.
	stepTimeout = 10 * time.Minute
)

// step is a condition or some work. It returns why it is not met, or not done.
type step func(context.Context) error

var errNothingEnforces = errors.New(handover.NothingEnforces)

// phaseRun is the leader's work in one phase. Once its context has ended, its methods do nothing.
type phaseRun struct {
	Dependencies
	// state is as it was when the leader first saw the phase.
	state handover.State
	// waiting is the reason that the stored state has.
	waiting string
}

// acknowledge waits until all follow the phase, takes the steps, and records that.
func (p *phaseRun) acknowledge(ctx context.Context, steps ...step) {
	if p.state.Acknowledged {
		return
	}
	p.until(ctx, followInterval, p.checkFollowed)
	for _, step := range steps {
		p.until(ctx, retryDelay, step)
	}
	p.until(ctx, retryDelay, func(ctx context.Context) error {
		return p.update(ctx, func(s *handover.State) { s.Acknowledged = true })
	})
}

// enter ends the phase.
func (p *phaseRun) enter(ctx context.Context, next handover.Phase) {
	p.until(ctx, retryDelay, func(ctx context.Context) error {
		return p.update(ctx, func(s *handover.State) { s.Set(next) })
	})
}

// until repeats a step until it succeeds.
func (p *phaseRun) until(ctx context.Context, interval time.Duration, step step) {
	start := time.Now()
	for ctx.Err() == nil {
		err := attempt(ctx, step)
		if err == nil || time.Since(start) >= patience {
			p.report(ctx, err)
		}
		if err == nil {
			return
		}
		notify.Pause(ctx, interval)
	}
}

// repeat takes a step again and again, for as long as the phase lasts.
func (p *phaseRun) repeat(ctx context.Context, interval time.Duration, step step) {
	for ctx.Err() == nil {
		p.report(ctx, attempt(ctx, step))
		notify.Pause(ctx, interval)
	}
}

func attempt(ctx context.Context, step step) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return step(ctx)
}

// report records what the leader is waiting for, or that it is not, if that is news.
func (p *phaseRun) report(ctx context.Context, cause error) {
	var waiting string
	if cause != nil {
		waiting = clip.After(cause.Error(), maxWaitingBytes)
	}
	if waiting == p.waiting || ctx.Err() != nil {
		return
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("phase", p.state.Phase)
	if cause != nil {
		log.Info("Waiting", "reason", waiting)
	}
	record := func(s *handover.State) { s.Waiting, s.Unenforced = waiting, errors.Is(cause, errNothingEnforces) }
	if err := p.update(ctx, record); err != nil {
		log.Error(err, "Cannot record what the leader is waiting for")
		return
	}
	p.waiting = waiting
}

// update changes the stored state, unless that has left the phase.
func (p *phaseRun) update(ctx context.Context, change func(*handover.State)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := p.Follower.store.Update(ctx, func(s *handover.State) error {
		if samePhase(*s, p.state) {
			change(s)
		}
		return nil
	})
	return err
}

// pause waits for a duration, and returns an error if ctx has ended.
func pause(ctx context.Context, duration time.Duration) error {
	notify.Pause(ctx, duration)
	return ctx.Err()
}
