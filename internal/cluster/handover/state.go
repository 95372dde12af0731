package handover

import (
	"fmt"
	"slices"
	"time"
)

// Phase says how the duties are divided between Kyverno and Sluice.
type Phase string

// The phases, in the order of a move to Sluice and back. The package comment describes them.
const (
	StandingBy  Phase = "StandingBy"
	HandingOver Phase = "HandingOver"
	TakingOver  Phase = "TakingOver"
	Active      Phase = "Active"
	HandingBack Phase = "HandingBack"
	Draining    Phase = "Draining"
)

var phases = []Phase{StandingBy, HandingOver, TakingOver, Active, HandingBack, Draining}

// NothingEnforces is what the leader waits for if Kyverno is stopped or removed while Sluice stands by.
const NothingEnforces = "no requests reach Kyverno, and Sluice is standing by; start Kyverno again, or run sluice migrate"

// Margin is how long after a change of a webhook configuration every API server is taken to have seen it.
const Margin = 2 * time.Second

// Enforces reports whether Sluice's verdicts count, and it stores the work of requests.
func (p Phase) Enforces() bool {
	return p == HandingOver || p.Works()
}

// SharesMutation reports whether Kyverno may have patched a request that Sluice enforces policies on.
func (p Phase) SharesMutation() bool {
	return p.Enforces() && p != Active
}

// Works reports whether Sluice does the background work and the cleanup.
func (p Phase) Works() bool {
	return p == HandingBack || p.WritesStatus()
}

// WritesStatus reports whether the status of policies, and the reports, are Sluice's to write.
func (p Phase) WritesStatus() bool {
	return p == TakingOver || p == Active
}

// State is what the command and the replicas share.
type State struct {
	Phase Phase `json:"phase"`
	// Since is when the phase was set.
	Since time.Time `json:"since"`

	// Acknowledged says that every replica follows the phase, and that the webhooks are
	// registered for it. Only the leader sets it.
	Acknowledged bool `json:"acknowledged,omitempty"`
	// Waiting is what keeps the leader from acknowledging the phase or from ending it, for people to read.
	Waiting string `json:"waiting,omitempty"`
	// Unenforced says that the leader has found that neither engine enforces the policies.
	Unenforced bool `json:"unenforced,omitempty"`

	// Began is when the move to Sluice began, before anything of Kyverno's was stopped.
	// It is zero if there was no move, or the way back has ended.
	Began time.Time `json:"began,omitzero"`
	// Controllers are Kyverno's as they were then, with the replicas that the way back restores.
	Controllers []Controller `json:"controllers,omitempty"`
	// Doubtful are those of Kyverno's UpdateRequests, as NAMESPACE/NAME, that are left to the user.
	// Each has a patch that cannot be repeated, and that Kyverno may have applied before it stopped.
	Doubtful []string `json:"doubtful,omitempty"`

	// ResourceVersion is that of the ConfigMap which the state was read from.
	ResourceVersion string `json:"-"`
}

// Set enters a phase. It changes nothing if the state is in that phase.
func (s *State) Set(phase Phase) {
	if s.Phase == phase {
		return
	}
	s.Phase = phase
	s.Since = now()
	s.Acknowledged = false
	s.Waiting, s.Unenforced = "", false
}

// Reached reports whether the state is in a phase, and the leader has acknowledged it.
func (s *State) Reached(phase Phase) bool {
	return s.Phase == phase && s.Acknowledged
}

// Exempts reports whether Sluice leaves the requests of a namespace alone, as Kyverno does
// with its own. A policy that denied or patched Kyverno's Pods or their ReplicaSets would
// keep it from being stopped or started.
func (s *State) Exempts(namespace string) bool {
	if s.Phase != HandingOver && s.Phase != HandingBack {
		return false
	}
	return slices.ContainsFunc(s.Controllers, func(c Controller) bool { return c.Namespace == namespace })
}

// Begin records the start of a move to Sluice. It changes nothing if one has begun,
// because some of Kyverno's controllers may have been scaled down since.
func (s *State) Begin(kyverno *Installation) {
	if !s.Began.IsZero() {
		return
	}
	s.Began = now()
	s.Controllers = kyverno.Controllers
}

// End forgets the move, once all of Kyverno runs again.
func (s *State) End() {
	s.Began = time.Time{}
	s.Controllers = nil
	s.Doubtful = nil
}

func (s *State) check() error {
	if !slices.Contains(phases, s.Phase) {
		return fmt.Errorf("the phase must be one of %v, not %q", phases, s.Phase)
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
