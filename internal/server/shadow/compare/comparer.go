// Package compare finds out, while Sluice stands by, whether it agrees with Kyverno.
//
// Sluice is shown the same requests as Kyverno, but not Kyverno's answers. It learns
// those afterwards. An object that is stored was admitted, an Event says which policy
// denied a request, and a report says which rules an admitted object violates. Kyverno
// patches a request first, so a patch of Sluice's is one that Kyverno did not make.
//
// Each replica compares its own reviews, and adds the outcome to one ConfigMap.
package compare

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"sluice.dev/sluice/internal/cluster/handover"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// maxReviews bounds the reviews that wait for Kyverno's answer. It allows for 500 a second.
	maxReviews = 5000
	// maxPatches is small, since each holds a copy of an object.
	maxPatches = 32
	// sampleRate and sampleBurst bound the requests whose objects are read back, and so
	// the load on the API server. Those that Sluice would deny have as much again.
	sampleRate  = 10
	sampleBurst = 200
	// interval is the time between two rounds of reading, each of which ends with one write.
	interval = time.Second
	// callTimeout bounds one read, and the write at shutdown.
	callTimeout = 5 * time.Second
)

// Cluster is where Kyverno's answers are read, and the outcome is stored.
type Cluster interface {
	Get(ctx context.Context, ref engine.Ref) (*unstructured.Unstructured, error)
	Dynamic() dynamic.Interface
	Typed() kubernetes.Interface
}

// Mutator is the part of [engine.Engine] that patches requests.
type Mutator interface {
	Mutate(ctx context.Context, set *engine.Set, request *engine.Request) (engine.Response, error)
}

// Dependencies are what a Comparer relies on.
type Dependencies struct {
	Cluster Cluster
	// Program returns a policy as it is now, or nil.
	Program func(engine.Key) *engine.Program
	// Registered reports whether Sluice's webhooks are registered.
	Registered func() bool
	// Namespace is Sluice's, and Flags are stored there as they are.
	Namespace string
	Flags     map[string]string
}

// Comparer is an admission.Observer. It ignores reviews unless it is running.
type Comparer struct {
	Dependencies
	running atomic.Bool

	reviews chan *review
	patches chan *patch
	// unpatched counts the mutating reviews that found nothing to change, and dropped the reviews without room.
	unpatched, dropped atomic.Int64

	sampleAllowed, sampleDenied *rate.Limiter
}

// New returns a Comparer. It makes no request.
func New(d Dependencies) *Comparer {
	return &Comparer{
		Dependencies:  d,
		reviews:       make(chan *review, maxReviews),
		patches:       make(chan *patch, maxPatches),
		sampleAllowed: rate.NewLimiter(sampleRate, sampleBurst),
		sampleDenied:  rate.NewLimiter(sampleRate, sampleBurst),
	}
}

// Observe queues a review. It never waits.
func (c *Comparer) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	queued := true
	switch {
	case !c.running.Load():
	case response.Mutated == nil:
		queued = offer(c.reviews, c.newReview(request, &response))
	case response.Denied() || len(response.Patch) > 0:
		queued = len(c.patches) < maxPatches && offer(c.patches, newPatch(request, &response))
	case len(response.Results) > 0:
		c.unpatched.Add(1)
	}
	if !queued {
		c.dropped.Add(1)
	}
}

func offer[T any](queue chan<- T, item T) bool {
	select {
	case queue <- item:
		return true
	default:
		return false
	}
}

// session is the state of one Run, and belongs to its goroutine.
type session struct {
	*Comparer
	engine Mutator
	since  time.Time
	// pending are the reviews that are not fully compared yet.
	pending map[requestKey]*review
	// denials are the recent ones, oldest first.
	denials []*denial
	unsaved unsaved
	// called is from when Sluice can count on being sent the same requests as Kyverno. It is zero until that is known.
	called time.Time
	// announced says that this replica has written once.
	announced bool
}

// Run compares until ctx ends. The engine must be like the one that judges the requests.
// A stored record from before since is replaced.
func (c *Comparer) Run(ctx context.Context, e Mutator, since time.Time) error {
	c.running.Store(true)
	defer c.running.Store(false)
	denials := make(chan *denial, maxDenials)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { c.watchDenials(ctx, denials) })

	s := &session{Comparer: c, engine: e, since: since, pending: map[requestKey]*review{}}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case r := <-c.reviews:
			s.addReview(r)
		case p := <-c.patches:
			s.comparePatch(ctx, p)
		case d := <-denials:
			if len(s.denials) < maxDenials {
				s.denials = append(s.denials, d)
			}
		case <-ticker.C:
			s.round(ctx)
			s.flush(ctx)
		case <-ctx.Done():
			s.matchDenials(time.Now())
			s.flush(context.WithoutCancel(ctx))
			return nil
		}
	}
}

func (s *session) addReview(r *review) {
	switch known := s.pending[r.key]; {
	case known != nil && known.stage == claimingDenials:
		s.pending[r.key] = r
	case known != nil && known.isPartOfSame(r):
		known.merge(r)
	case known != nil:
		// The same write was tried again, so the last attempt decides what is stored.
		s.pending[r.key] = r
		if known.stage == awaitingVerdict {
			s.conclude(known, absent)
		}
	case len(s.pending) < maxReviews:
		s.pending[r.key] = r
	default:
		s.dropped.Add(1)
	}
}

// round compares the reviews that are due. It leaves off when the next round is,
// so that a slow API server cannot keep this replica from claiming its denials.
func (s *session) round(ctx context.Context) {
	now := time.Now()
	if s.called.IsZero() && s.Registered() {
		s.called = now.Add(handover.Margin)
	}
	s.matchDenials(now)
	for key, r := range s.pending {
		if ctx.Err() != nil || time.Since(now) > interval {
			return
		}
		if !now.Before(r.due) && s.advance(ctx, r) {
			delete(s.pending, key)
		}
	}
}

// matchDenials gives each review the denials that may be of its request, and
// passes on those that have waited for one in vain.
func (s *session) matchDenials(now time.Time) {
	byObject := map[objectKey][]*denial{}
	for _, d := range s.denials {
		byObject[keyOfObject(d.object)] = append(byObject[keyOfObject(d.object)], d)
	}
	for _, r := range s.pending {
		for _, d := range byObject[r.key.objectKey] {
			if r.take(d) && !d.claimed {
				d.claimed = true
				s.unsaved.claimed = appendBounded(s.unsaved.claimed, d.id)
			}
		}
	}
	s.denials = slices.DeleteFunc(s.denials, func(d *denial) bool {
		expired := now.Sub(d.at) > denialLifetime
		if expired && !d.claimed && !s.called.IsZero() && d.at.After(s.called) {
			s.unsaved.unclaimed = appendBounded(s.unsaved.unclaimed, d)
		}
		return expired
	})
}

// appendBounded keeps the lists of denials from growing while the ConfigMap cannot be written.
func appendBounded[T any](list []T, item T) []T {
	if len(list) >= maxDenials {
		return list
	}
	return append(list, item)
}

func (s *session) flush(ctx context.Context) {
	s.unsaved.Mutations += s.unpatched.Swap(0)
	if dropped := s.dropped.Swap(0); dropped > 0 {
		s.unsaved.skip(TooMany, dropped)
		s.unsaved.overloaded = time.Now()
	}
	if s.announced && s.unsaved.empty() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.save(ctx)
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot store the comparison with Kyverno", "configMap", ConfigMapName)
	}
}
