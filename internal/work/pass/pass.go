// Package pass carries out the work of one policy for one trigger: it applies,
// prunes, and then replaces the inventory.
//
// A pass runs steps. A request says which it wants, and [ResyncSteps] works them
// out where there is no request. The caller sees to it that no two passes for one
// key run at once.
package pass

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// saveGrace is the time for recording what an interrupted pass did.
const saveGrace = 5 * time.Second

// Runner begins passes. It is safe for concurrent use.
type Runner struct {
	Engine      *engine.Engine
	Cluster     apply.Cluster
	Inventories inventory.Store
	Holders     *inventory.Holders
	Key         records.HashKey
}

// Options say what a pass is for.
type Options struct {
	Key inventory.Key
	// Set holds the policy, and Definition is the UID of its kind's CRD.
	Set        *engine.Set
	Definition types.UID
	// Backfilling says that the policy has not been through all existing triggers
	// yet. The patches that cannot be repeated are then recorded in the inventory.
	Backfilling bool
	// Filter, unless it is nil, keeps a MutatingPolicy from exempt targets.
	Filter Filter
	// Observer, unless it is nil, is told of each write to a user's object.
	Observer apply.Observer
	// DryRun computes every outcome, and writes nothing.
	DryRun bool
}

// Pass is work under way for one key. It belongs to one goroutine.
type Pass struct {
	runner  Runner
	options Options
	applier apply.Applier
	// inventory is nil until a step needs it.
	inventory *inventory.Inventory
	// listed is set if the pass is only a check. See [Checker].
	listed Listed
}

// Begin starts a pass. Run its steps, and then call Finish.
func (r Runner) Begin(o Options) *Pass {
	return &Pass{runner: r, options: o, applier: apply.Applier{
		Cluster:      r.Cluster,
		Namespace:    o.Key.Policy.Namespace,
		DryRun:       o.DryRun,
		RedactValues: o.Key.Group == "" && o.Key.Kind == "Secret",
		Key:          r.Key,
		Observer:     o.Observer,
	}}
}

// Inventory returns the key's inventory, as the steps so far have left it.
func (p *Pass) Inventory(ctx context.Context) (*inventory.Inventory, error) {
	err := p.load(ctx, false)
	return p.inventory, err
}

// InventoryFor is Inventory for a resync. The backfill of a new or edited policy does not read inventories
// that the cache does not know, unless it has patches, which only the inventory keeps from being repeated.
func (p *Pass) InventoryFor(ctx context.Context, cause Cause) (*inventory.Inventory, error) {
	program := p.options.Set.Program(p.options.Key.Policy)
	patches := func(rule *engine.Rule) bool { return rule.Type == engine.MutateExisting }
	err := p.load(ctx, cause.likelyNew() && !cause.Has(Adopt) && program != nil && !slices.ContainsFunc(program.Rules, patches))
	return p.inventory, err
}

// load reads the inventory, once. For a trigger that is likely new, it believes a cache that knows of none.
func (p *Pass) load(ctx context.Context, likelyNew bool) (err error) {
	switch {
	case p.inventory != nil:
	case likelyNew:
		p.inventory, err = p.runner.Inventories.LoadNew(ctx, p.options.Key)
	default:
		p.inventory, err = p.runner.Inventories.Load(ctx, p.options.Key)
	}
	return err
}

// Run carries out a step. One that fails does not spoil the pass for others.
func (p *Pass) Run(ctx context.Context, step Step) (result Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result.Err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	result.Patched = slices.Clone(step.Patched)
	if step.Rule.Type == engine.MutateExisting {
		result.Err = p.runMutate(ctx, step, &result)
	} else {
		result.Err = p.runGenerate(ctx, step, &result)
	}
	return result
}

// Finish writes the inventory, even if ctx has just ended. After an error the pass
// may have made objects that the inventory lacks: repeat its steps with an Adoption.
func (p *Pass) Finish(ctx context.Context) error {
	if p.inventory == nil || p.options.DryRun {
		return nil
	}
	if !p.options.Backfilling {
		p.inventory.Spec.Patches = nil
	}
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(saveGrace, cancel) })
	defer stop()
	if err := p.runner.Inventories.Save(saving, p.inventory); err != nil {
		return err
	}
	p.runner.Holders.Saved(p.options.Key, p.inventory.Spec.Objects)
	return nil
}

func (p *Pass) owner(step Step) apply.Owner {
	return apply.Owner{Policy: p.options.Key.Policy, Rule: step.Rule.Name, Trigger: step.Trigger}
}
