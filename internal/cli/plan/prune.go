package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Leftover is an object that nothing wants any more, and that the controller
// will not remove by itself.
type Leftover struct {
	Policy  sluicev1.PolicyReference `json:"policy"`
	Rule    string                   `json:"rule"`
	Trigger sluicev1.ObjectReference `json:"trigger"`
	Object  sluicev1.ObjectReference `json:"object"`
	Action  Action                   `json:"action"`
	Reason  string                   `json:"reason"`
}

// Leftovers lists what Prune would remove, and writes nothing. If there is an
// error, it still returns those that it could find.
func (s *Session) Leftovers(ctx context.Context, selection Selection) ([]Leftover, error) {
	policies := &policyReader{Session: s}
	var found leftovers
	errs := inParallel(s, "inventories", s.inventories(ctx, selection), func(spec sluicev1.InventorySpec) leftovers {
		return policies.prune(ctx, spec.Policy, spec.Trigger, nil)
	}, found.add)
	return found.sorted(errs)
}

// Prune removes those of the listed objects that are still left over, and says
// what became of each.
func (s *Session) Prune(ctx context.Context, listed []Leftover) ([]Leftover, error) {
	type inventory struct {
		policy  sluicev1.PolicyReference
		trigger sluicev1.ObjectReference
	}
	approved := map[inventory][]engine.Ref{}
	for _, l := range listed {
		if key := (inventory{l.Policy, l.Trigger}); l.Action != ActionFail {
			approved[key] = append(approved[key], engine.Ref(l.Object))
		}
	}
	inventories := func(yield func(inventory, error) bool) {
		for key := range approved {
			if !yield(key, nil) {
				return
			}
		}
	}
	policies := &policyReader{Session: s, fresh: true}
	var done leftovers
	errs := inParallel(s, "inventories pruned", inventories, func(key inventory) leftovers {
		return policies.prune(ctx, key.policy, key.trigger, approved[key])
	}, done.add)
	return done.sorted(errs)
}

type leftovers struct {
	found []Leftover
	errs  []error
}

func (l *leftovers) add(more leftovers) {
	l.found = append(l.found, more.found...)
	l.errs = append(l.errs, more.errs...)
}

func (l *leftovers) sorted(errs []error) ([]Leftover, error) {
	slices.SortFunc(l.found, func(a, b Leftover) int {
		return cmp.Or(comparePolicies(a.Policy, b.Policy), compareObjects(a.Trigger, b.Trigger), compareObjects(a.Object, b.Object), cmp.Compare(a.Rule, b.Rule))
	})
	errs = append(errs, l.errs...)
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return append([]Leftover{}, l.found...), errors.Join(slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// policyReader reads and compiles stored policies.
type policyReader struct {
	*Session
	// fresh reads a policy again for each inventory, since it may be put back at any time.
	fresh bool
	known sync.Map // of engine.Key to *engine.Set
}

// get returns a set with the policy, or an empty one if it does not exist.
func (p *policyReader) get(ctx context.Context, key engine.Key) (*engine.Set, error) {
	if set, ok := p.known.Load(key); ok && !p.fresh {
		return set.(*engine.Set), nil
	}
	stored, err := p.storedPolicy(ctx, key)
	if err != nil {
		return nil, err
	}
	set := engine.NewSet()
	if stored != nil {
		program, err := p.loader.Policy(stored)
		if err != nil {
			return nil, fmt.Errorf("the objects of %s %s stay, since it is invalid: %w", key.Kind, key, err)
		}
		set = engine.NewSet(program).WithExceptions(p.exceptions...)
	}
	p.known.Store(key, set)
	return set, nil
}

// prune removes the approved objects of an inventory, or only lists the candidates if approved is nil.
func (p *policyReader) prune(ctx context.Context, policy sluicev1.PolicyReference, trigger sluicev1.ObjectReference, approved []engine.Ref) (l leftovers) {
	set, err := p.get(ctx, Key(policy))
	if err != nil {
		return leftovers{errs: []error{err}}
	}
	ctx, seen := trackSecrets(ctx, nil)
	var effects []Effect
	if approved == nil {
		effects, err = p.inspector.HeldBack(ctx, set, policy, trigger)
	} else {
		effects, err = p.inspector.Prune(ctx, set, policy, trigger, approved)
	}
	if err != nil {
		l.errs = []error{errors.New(seen.mask().Text(fmt.Sprintf("%s %s, trigger %s: %v", policy.Kind, Key(policy), Name(trigger), err)))}
	}
	for _, e := range effects {
		l.found = append(l.found, Leftover{
			Policy: policy, Rule: e.Rule, Trigger: trigger, Object: sluicev1.ObjectReference(e.Object), Action: e.Action, Reason: e.Message,
		})
	}
	return l
}
