package pass

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// errWouldWrite ends a check.
var errWouldWrite = errors.New("a pass may have something to write")

// Listed knows generated objects from a list.
type Listed interface {
	// Summary returns false for an entry's object if it does not exist, or could not be listed.
	Summary(ctx context.Context, entry inventory.Entry) (apply.Summary, bool)
}

// Checker finds out whether a resync can be spared. It runs the resync's steps as
// a pass does, but on listed objects, and gives up where a pass might write. It
// has no client to write with.
type Checker struct {
	Engine *engine.Engine
	// Cluster is where sources are read.
	Cluster engine.Cluster
	Objects Listed
	// Holders is only read.
	Holders *inventory.Holders
	Key     records.HashKey
}

// Checked is a step that had nothing to write.
type Checked struct {
	Step   Step
	Result Result
}

// Check reports whether a resync is known to write nothing, neither to an object
// nor to the inventory. It then returns what the resync's steps would find.
func (c Checker) Check(ctx context.Context, o Options, s Situation) (checked []Checked, unchanged bool) {
	if s.Program == nil || s.Adoption != nil || len(s.Inventory.Spec.Patches) > 0 && !o.Backfilling {
		return nil, false
	}
	steps, err := ResyncSteps(s)
	if err != nil {
		return nil, false
	}
	p := Runner{Engine: c.Engine, Cluster: readOnly{Cluster: c.Cluster}, Holders: c.Holders, Key: c.Key}.Begin(o)
	p.listed = c.Objects
	p.inventory = &inventory.Inventory{Spec: *s.Inventory.Spec.DeepCopy(), Secrets: map[string][]byte{}}
	for _, step := range steps {
		if step.Edited {
			return nil, false
		}
		result := p.Run(ctx, step)
		if result.Err != nil {
			return nil, false
		}
		checked = append(checked, Checked{step, result})
	}
	if !equality.Semantic.DeepEqual(&p.inventory.Spec, &s.Inventory.Spec) {
		return nil, false
	}
	return checked, true
}

// readOnly is a cluster without a client for writes.
type readOnly struct{ engine.Cluster }

func (readOnly) Dynamic() dynamic.Interface { return nil }

// checkApply stands in for the write of a rendered object.
func (p *Pass) checkApply(ctx context.Context, d apply.Desired) apply.Change {
	if d.Prior.UID != "" {
		if stored, found := p.listed.Summary(ctx, d.Entry); found && p.applier.IsCurrent(d, stored) {
			return apply.Change{Change: inventory.Change{Entry: d.Prior, Outcome: inventory.Unchanged}}
		}
	}
	return apply.Change{Change: inventory.Change{Entry: d.Entry, Outcome: inventory.ApplyFailed}, Err: errWouldWrite}
}

// checkKept stands in for the disposal of an object that was not rendered.
func (p *Pass) checkKept(ctx context.Context, facts fate.Facts) error {
	decision := fate.Decide(facts)
	if decision.NeedsObject {
		if stored, found := p.listed.Summary(ctx, facts.Entry); found && stored.Is(facts.Entry.UID) {
			facts.Object = fate.Own
			decision = fate.Decide(facts)
		}
	}
	if decision.Fate != fate.Keep || decision.NeedsObject {
		return errWouldWrite
	}
	return nil
}

// checkMutate stands in for the patch of a target.
func checkMutate(task *engine.Task, target engine.Target, id string) apply.Mutation {
	mutation, patched := apply.Patch(task, target, id)
	if patched != nil || mutation.Result.Status == engine.Error || mutation.Result.Status == engine.Fail {
		mutation.Err = errWouldWrite
	}
	return mutation
}
