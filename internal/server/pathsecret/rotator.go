package pathsecret

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"sluice.dev/sluice/internal/cluster/replica"
	"sluice.dev/sluice/internal/notify"
)

const (
	// lifetime bounds the use of a secret that leaked without Sluice noticing.
	lifetime = 24 * time.Hour
	// minInterval bounds the rotations while calls keep failing. Each one makes the
	// API servers open new connections.
	minInterval = 15 * time.Second
	// secondRotationDelay is how long after a change of the replicas the secrets are replaced once more.
	// Calls go on failing, and so show the new secret, until the Service has caught
	// up with the replicas. For a lost node that takes Kubernetes about 50 seconds.
	secondRotationDelay = time.Minute
)

// Replicas tells the leader about all replicas.
type Replicas interface {
	// Roster returns them. It returns false until they have been listed.
	Roster() (replica.Roster, bool)
	Subscribe() <-chan struct{}
}

// Rotator decides when the secrets are replaced. Only the leader runs it.
type Rotator struct {
	replicas        Replicas
	replicasChanged <-chan struct{}

	current atomic.Pointer[Rotation]
	changes notify.Hub
}

// NewRotator returns a rotator.
func NewRotator(replicas Replicas) *Rotator {
	return &Rotator{replicas: replicas, replicasChanged: replicas.Subscribe()}
}

// Rotation returns the rotation that every configuration should have. It returns
// false until the replicas are known, and nothing may be registered before.
func (r *Rotator) Rotation() (Rotation, bool) {
	if current := r.current.Load(); current != nil {
		return *current, true
	}
	return "", false
}

// Subscribe returns a channel that signals each new Rotation.
func (r *Rotator) Subscribe() <-chan struct{} { return r.changes.Subscribe() }

// Run rotates until ctx ends. It begins with a rotation, since a new leader does
// not know what happened before it. It may be called again once it has returned.
func (r *Rotator) Run(ctx context.Context) error {
	defer r.current.Store(nil)
	var s schedule
	for {
		var due <-chan time.Time
		if roster, listed := r.replicas.Roster(); listed {
			if s.advance(roster, time.Now()) {
				r.publish(ctx, s.rotation)
			}
			if s.rotation != Plain {
				due = time.After(time.Until(s.due()))
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
		case <-r.replicasChanged:
		}
	}
}

func (r *Rotator) publish(ctx context.Context, rotation Rotation) {
	if log := logr.FromContextOrDiscard(ctx); rotation == Plain {
		log.Info("The webhook paths hold no secret while a replica of an older release is running")
	} else {
		log.Info("Replacing the secrets in the webhook paths")
	}
	r.current.Store(&rotation)
	r.changes.Notify()
}

// schedule is the state of one leader's rotations.
type schedule struct {
	rotation  Rotation
	rotatedAt time.Time
	// state is that of the last roster, and changedAt is when it last changed.
	state     string
	changedAt time.Time
}

// advance updates the schedule from the roster, and reports whether there is a new rotation.
func (s *schedule) advance(roster replica.Roster, now time.Time) bool {
	first := s.rotation == ""
	if first || roster.State != s.state {
		s.state, s.changedAt = roster.State, now
	}
	switch {
	case roster.NeedsPlainPaths && s.rotation == Plain:
		return false
	case roster.NeedsPlainPaths:
		s.rotation = Plain
	case first || s.rotation == Plain || !now.Before(s.due()):
		s.rotation = Rotation(rand.Text())
	default:
		return false
	}
	s.rotatedAt = now
	return true
}

// due returns the time of the next rotation.
func (s *schedule) due() time.Time {
	earliest, settled := s.rotatedAt.Add(minInterval), s.changedAt.Add(secondRotationDelay)
	switch {
	case s.rotatedAt.Before(s.changedAt):
		return earliest
	case s.rotatedAt.Before(settled):
		return settled
	default:
		return s.rotatedAt.Add(lifetime)
	}
}
