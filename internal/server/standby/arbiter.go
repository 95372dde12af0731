package standby

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/server/fresh"
	"sluice.dev/sluice/pkg/admission"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// lookInterval is how often Kyverno's patchers are read while no request asks.
	// A change that is noticed late adds to the time for which requests are refused.
	lookInterval = 200 * time.Millisecond
	// settleTime is how long the patchers must stay the same to be relied on. The API
	// server loads native policies once a second, apart from its webhooks.
	settleTime = 1500 * time.Millisecond
)

var errUnsettled = errors.New("mutation is being handed over between Kyverno and Sluice")

// Arbiter decides what Kyverno has patched in a request, while both engines may.
//
// What is registered when a request arrives does not tell, because the request may have
// spent many seconds in earlier webhooks. So the request brings the answer with it. The
// API server calls all mutating webhooks of a request from one snapshot of their
// configurations, and the leader puts a stamp in the paths of Sluice's: the digest of
// Kyverno's patchers. A request whose stamp is still true has met just those.
type Arbiter struct {
	clock clock.PassiveClock
	// reads gives each request a read that began after it arrived. A watch could lag
	// behind the API server's own, and leave a request to webhooks that are gone.
	reads   *fresh.Reader
	started time.Time
	changes notify.Hub

	mu sync.Mutex
	// seen says that there has been a read since patching came to be shared.
	seen bool
	// patchers are what the last read found, and since is when the reads began to find them.
	patchers handover.Patchers
	since    time.Time
	// stamp is the digest of the last patchers that settled.
	stamp string
}

// NewArbiter returns an arbiter that reads Kyverno's patchers with find.
func NewArbiter(find func(context.Context) (handover.Patchers, error), clock clock.PassiveClock) *Arbiter {
	a := &Arbiter{clock: clock, started: clock.Now()}
	a.reads = fresh.NewReader(func(ctx context.Context) error {
		patchers, err := find(ctx)
		if err == nil {
			a.record(patchers)
		}
		return err
	}, 0)
	return a
}

func (a *Arbiter) record(patchers handover.Patchers) {
	a.mu.Lock()
	defer a.mu.Unlock()
	digest := patchers.Digest()
	switch {
	case !a.seen:
		// Kyverno is left as it is until the running replicas follow the phase. Only one
		// that has just started may have missed a change.
		a.since = a.started
	case digest != a.patchers.Digest():
		a.since = a.clock.Now()
	}
	a.seen, a.patchers = true, patchers
	if digest != a.stamp && a.clock.Since(a.since) >= settleTime {
		a.stamp = digest
		a.changes.Notify()
	}
}

// Stamp returns what the paths of Sluice's mutating webhooks are to hold. It is empty if nothing of Kyverno's patches.
func (a *Arbiter) Stamp() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stamp
}

// Subscribe returns a channel that signals each new Stamp.
func (a *Arbiter) Subscribe() <-chan struct{} { return a.changes.Subscribe() }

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

type stampKey struct{}

// WithStamp returns the context for a request that came to a path with a stamp.
func WithStamp(ctx context.Context, stamp string) context.Context {
	return context.WithValue(ctx, stampKey{}, stamp)
}

// PatchedElsewhere returns the policies that Kyverno has applied to the request of a
// context. It returns an error if that cannot be told.
func (a *Arbiter) PatchedElsewhere(ctx context.Context) (admission.Patched, error) {
	if err := a.reads.Read(ctx); err != nil {
		return admission.Patched{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	stamp, _ := ctx.Value(stampKey{}).(string)
	if stamp != a.patchers.Digest() || a.clock.Since(a.since) < settleTime {
		return admission.Patched{}, errUnsettled
	}
	patched := admission.Patched{All: a.patchers.Webhooks != ""}
	for _, name := range a.patchers.Native {
		patched.Policies = append(patched.Policies, engine.Key{Kind: policiesv1.MutatingPolicyKind, Name: name})
	}
	return patched, nil
}
