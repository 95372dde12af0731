package standby

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/server/fresh"
)

// lookInterval is how often Kyverno's mutating configuration is read while no request
// asks. A change that is noticed late adds to the time for which requests are refused.
const lookInterval = 200 * time.Millisecond

var errUnsettled = errors.New("mutation is being handed over between Kyverno and Sluice")

// Arbiter decides whether Kyverno has patched a request, while both engines may.
type Arbiter struct {
	clock clock.PassiveClock
	// reads gives each request a read that began after it arrived. A watch could lag
	// behind the API server's own, and leave a request to webhooks that are gone.
	reads   *fresh.Reader
	started time.Time

	mu sync.Mutex
	// seen says that there has been a read since patching came to be shared.
	seen bool
	// mutates is what the last read said, and since is when the reads began to say so.
	mutates bool
	since   time.Time
}

// NewArbiter returns an arbiter. kyvernoMutates reads whether Kyverno's mutating webhooks are registered.
func NewArbiter(kyvernoMutates func(context.Context) (bool, error), clock clock.PassiveClock) *Arbiter {
	a := &Arbiter{clock: clock, started: clock.Now()}
	a.reads = fresh.NewReader(func(ctx context.Context) error {
		mutates, err := kyvernoMutates(ctx)
		if err == nil {
			a.record(mutates)
		}
		return err
	}, 0)
	return a
}

func (a *Arbiter) record(mutates bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !a.seen:
		// Kyverno is left as it is until the running replicas follow the phase. Only one
		// that has just started may have missed a change.
		a.since = a.started
	case mutates != a.mutates:
		a.since = a.clock.Now()
	}
	a.seen, a.mutates = true, mutates
}

// Run looks for changes until ctx ends. Run it in the phases that share mutation.
func (a *Arbiter) Run(ctx context.Context) error {
	a.mu.Lock()
	a.seen = false
	a.mu.Unlock()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, handover.Margin)
		defer cancel()
		_ = a.reads.Read(ctx) // a request that needs the answer reads again, and reports the error
	}, lookInterval)
	return nil
}

// PatchedElsewhere reports whether Kyverno was sent a request that arrived here at a
// time. It returns an error if that cannot be told.
func (a *Arbiter) PatchedElsewhere(ctx context.Context, arrived time.Time) (bool, error) {
	if err := a.reads.Read(ctx); err != nil {
		return false, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if arrived.Sub(a.since) < handover.Margin {
		return false, errUnsettled
	}
	return a.mutates, nil
}
