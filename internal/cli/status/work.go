package status

import (
	"cmp"
	"maps"
	"slices"
	"time"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Work is the background work of one policy that is in one state.
type Work struct {
	Policy Key `json:"policy"`
	// State is Failed or Pending.
	State sluicev1.State `json:"state"`
	// Triggers is 0 if only the policy's condition tells of a failure.
	Triggers int       `json:"triggers"`
	Since    time.Time `json:"since"`
	// Causes has the most common first.
	Causes []Cause `json:"causes"`
}

// Cause is the triggers that fail or wait for the same reason. The oldest stands for them.
type Cause struct {
	// Message is empty for work that only waits for its turn.
	Message       string                   `json:"message"`
	Triggers      int                      `json:"triggers"`
	Since         time.Time                `json:"since"`
	Trigger       sluicev1.ObjectReference `json:"trigger,omitzero"`
	Attempts      int32                    `json:"attempts,omitempty"`
	UpdateRequest string                   `json:"updateRequest,omitempty"`
}

type group struct {
	policy Key
	state  sluicev1.State
}

// backlog holds the causes of each group, by what causeOf returns.
type backlog map[group]map[string]Cause

func (b backlog) add(request *sluicev1.UpdateRequest) {
	if request.Status.State.Final() {
		return
	}
	policy := request.Spec.Policy
	for i, trigger := range request.Spec.Triggers {
		status := sluicev1.TriggerStatus{State: sluicev1.Pending}
		if i < len(request.Status.Triggers) {
			status = request.Status.Triggers[i]
		}
		if status.State.Final() {
			continue
		}
		g := group{Key{Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}, status.State}
		if b[g] == nil {
			b[g] = map[string]Cause{}
		}
		key := causeOf(status.Message, trigger.ObjectReference)
		cause := b[g][key]
		if since := trigger.AdmittedAt.UTC(); cause.Triggers == 0 || since.Before(cause.Since) {
			cause = Cause{
				Message: status.Message, Triggers: cause.Triggers, Since: since,
				Trigger: trigger.ObjectReference, Attempts: status.Attempts, UpdateRequest: request.Name,
			}
		}
		cause.Triggers++
		b[g][key] = cause
	}
}

// summarize also takes in the failures that no request records, such as a list
// that a backfill may not make.
func (b backlog) summarize(policies []Policy) []Work {
	for _, policy := range policies {
		if g := (group{policy.Key, sluicev1.Failed}); policy.BackgroundFailure != "" && b[g] == nil {
			b[g] = map[string]Cause{policy.BackgroundFailure: {Message: policy.BackgroundFailure, Since: policy.failingSince.UTC()}}
		}
	}
	all := []Work{}
	for g, causes := range b {
		work := Work{Policy: g.policy, State: g.state, Causes: slices.SortedFunc(maps.Values(causes), func(a, b Cause) int {
			return cmp.Or(cmp.Compare(b.Triggers, a.Triggers), a.Since.Compare(b.Since), cmp.Compare(a.Message, b.Message))
		})}
		work.Since = slices.MinFunc(work.Causes, func(a, b Cause) int { return a.Since.Compare(b.Since) }).Since
		for _, cause := range work.Causes {
			work.Triggers += cause.Triggers
		}
		all = append(all, work)
	}
	slices.SortFunc(all, func(a, b Work) int {
		// Failed sorts before Pending.
		return cmp.Or(cmp.Compare(a.State, b.State), a.Since.Compare(b.Since), a.Policy.compare(b.Policy))
	})
	return all
}
