// Package pass carries out the work of one policy for one trigger: it applies,
// prunes, and then replaces the inventory.
//
// A request says what it wants as steps, and [Steps] works them out where there
// is none. The caller sees to it that no two passes for one key run at once.
package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// saveGrace is the time for recording what an interrupted pass did.
const saveGrace = 5 * time.Second

// Runner runs passes. It is safe for concurrent use.
type Runner struct {
	Engine      *engine.Engine
	Cluster     apply.Cluster
	Inventories inventory.Store
}

// Pass is work for one key.
type Pass struct {
	Key inventory.Key
	// Set holds the policy, and Definition is the UID of its kind's CRD.
	Set        *engine.Set
	Definition types.UID
	// Steps run in order. One that fails does not stop the rest.
	Steps []Step
	// Inventory is the key's, if the caller has loaded it. The pass modifies it.
	Inventory *inventory.Inventory
	// Adopt first adds the objects that carry a step's labels to the inventory.
	// It is for work that may have run before without being recorded.
	Adopt bool
	// Filter, unless it is nil, keeps a MutatingPolicy from exempt targets.
	Filter Filter
	// DryRun computes every outcome, and writes nothing.
	DryRun bool
}

// Step is one rule's work.
type Step struct {
	Rule    *engine.Rule
	Trigger engine.Ref
	Request *engine.Request
	// Retained is recorded, for later passes that have no request.
	Retained engine.Retained
	// Detached says that no stored trigger stands behind Request, so whether the
	// rule applies is not asked again.
	Detached bool

	// Prune lets a synchronizing rule delete what it no longer renders. Only a
	// confirmed change may set it.
	Prune bool
	// Retract removes the rule's objects, unless the rule still matches.
	Retract bool
	// Successor is the trigger that now has the name of a deleted one. Its objects stay.
	Successor types.UID

	// Patched holds the targets that earlier attempts dealt with.
	Patched []string

	// Edited says that the step follows from an edit or the removal of its rule. A
	// removed rule has only its name and settings, and no Program.
	Edited bool
	// unrequested is set for the steps that Steps returns.
	unrequested *unrequested
}

// StepResult is what a step did, also if it failed.
type StepResult struct {
	// Skipped says why the step had nothing to do.
	Skipped string
	// Err is set if the step must be tried again.
	Err       error
	Changes   []apply.Change
	Mutations []apply.Mutation
	// Properties are what a generate rule adds to its report.
	Properties map[string]string
	// Made counts the objects that are now known to have been created.
	Made int
	// Patched holds the step's own Patched, and the targets that succeeded now.
	Patched []string
	// Evaluation is the time spent in the engine.
	Evaluation time.Duration
}

// Run returns a result for each step, or none if it could not start. An error
// means that the inventory was not written: repeat the pass with Adopt.
func (r Runner) Run(ctx context.Context, p Pass) ([]StepResult, error) {
	w := &run{Runner: r, Pass: p, applier: apply.Applier{
		Cluster: r.Cluster, Namespace: p.Key.Policy.Namespace, DryRun: p.DryRun,
		RedactValues: p.Key.Group == "" && p.Key.Kind == "Secret",
	}}
	if w.inventory = p.Inventory; w.inventory == nil && slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Rule.Type == engine.Generate }) {
		load := r.Inventories.LoadNew
		if p.Adopt || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Retract || !s.likelyNew() }) {
			load = r.Inventories.Load
		}
		var err error
		if w.inventory, err = load(ctx, p.Key); err != nil {
			return nil, err
		}
	}
	results := make([]StepResult, len(p.Steps))
	for i, step := range p.Steps {
		w.step(ctx, step, &results[i])
	}
	if w.inventory == nil || p.DryRun {
		return results, nil
	}
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(saveGrace, cancel) })()
	return results, r.Inventories.Save(saving, w.inventory)
}

// run is a pass under way.
type run struct {
	Runner
	Pass
	applier   apply.Applier
	inventory *inventory.Inventory
}

func (w *run) step(ctx context.Context, step Step, result *StepResult) {
	defer func() {
		if cause := recover(); cause != nil {
			result.Err = fmt.Errorf("internal error: %v", cause)
		}
		if result.Err != nil && !w.Key.Policy.CEL() {
			result.Err = fmt.Errorf("rule %s: %w", step.Rule.Name, result.Err)
		}
	}()
	result.Patched = slices.Clone(step.Patched)
	if step.unrequested != nil {
		w.unrequested(ctx, step, result)
		return
	}
	task := w.Engine.NewTask(ctx, w.Set, step.Rule, step.Request)
	applies := engine.Applicable
	if !step.Detached {
		start := time.Now()
		applies, result.Err = task.Applies()
		result.Evaluation = time.Since(start)
	}
	switch {
	case result.Err != nil:
	case step.Retract && (step.Detached || applies == engine.Unmatched):
		w.retract(ctx, step, task, result)
	case applies == engine.Excepted:
		result.Skipped = "an exception covers the trigger"
	case step.Retract:
		result.Skipped = "the stored trigger still matches"
	case applies == engine.Unmatched:
		result.Skipped = "the stored trigger does not match"
	case step.Rule.Type == engine.Generate:
		w.generate(ctx, step, task, result)
	default:
		w.mutate(ctx, step, task, result)
	}
}

// record replaces a rule's record, or with nil removes it.
func (w *run) record(step Step, record *sluicev1.InventoryRule) {
	spec := &w.inventory.Spec
	secretKey := records.Hash(step.Rule.Name) // a rule's name may be no valid key
	delete(w.inventory.Secrets, secretKey)
	at := slices.IndexFunc(spec.Rules, func(r sluicev1.InventoryRule) bool { return r.Name == step.Rule.Name })
	if record == nil {
		if at >= 0 {
			spec.Rules = slices.Delete(spec.Rules, at, at+1)
		}
		return
	}
	if !record.Synchronize {
		record.Digest = ""
	} else {
		record.Request.Fields = string(step.Retained.Fields)
		if len(step.Retained.Secret) > 0 {
			record.Request.SecretKey, w.inventory.Secrets[secretKey] = secretKey, step.Retained.Secret
		}
	}
	if at >= 0 {
		spec.Rules[at] = *record
	} else {
		spec.Rules = append(spec.Rules, *record)
	}
}

// failures collects errors, and words only the first few.
type failures struct {
	first []error
	count int
}

func (f *failures) add(err error) {
	const worded = 3
	if err == nil {
		return
	}
	if f.count++; f.count <= worded {
		f.first = append(f.first, err)
	}
}

func (f *failures) err() error {
	if more := f.count - len(f.first); more > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(f.first...), more)
	}
	return errors.Join(f.first...)
}
