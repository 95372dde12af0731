package background

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/work/confirm"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/requests"
	"sluice.dev/sluice/pkg/engine"
)

// requestStep returns a job's step, unless there is nothing left for it to do.
func (r *reconciler) requestStep(j job) (step pass.Step, needed bool) {
	result, item := j.result, j.result.item
	rule := r.policy.Program.Rule(j.rule)
	gone := detached(item.Trigger) || result.verdict == confirm.Outlived
	var skipped string
	switch {
	case j.superseded:
		skipped = "newer work for the same trigger took its place"
	case rule == nil || requestType(rule) != item.Spec.Type:
		skipped = "the policy no longer has the rule"
	case j.retract && !rule.Synchronize:
		skipped = "the rule no longer synchronizes"
	case j.retract:
	case result.verdict == confirm.Outlived:
		skipped = "the trigger has been deleted"
	case !gone && rule.Type == engine.Generate && result.stored.GetDeletionTimestamp() != nil:
		skipped = "the trigger is being deleted" // its objects may have been pruned already
	}
	if skipped != "" {
		result.skipRule(j.rule, skipped)
		return pass.Step{}, false
	}

	step = pass.Step{
		Rule:     rule,
		Trigger:  engine.Ref(item.Trigger.ObjectReference),
		Request:  result.request,
		Retained: result.retained,
		Detached: gone,
		Reason:   fate.TriggerChanged,
		PatchID:  patchID(rule, item),
		Patched:  pass.ProgressOf(item.Status.Progress, j.rule).Patched,
	}
	// In another version than the admitted one, a field that the rule reads may have moved.
	converted := !gone && result.stored.GetAPIVersion() != item.Trigger.APIVersion
	switch {
	case j.retract && converted:
		step.Action, step.Reason = pass.Retract, fate.Unmatched
	case j.retract:
		step.Action, step.Reason = pass.Retract, fate.TriggerLeft
	case gone || converted:
		step.Reason = fate.NotRendered
	}
	if result.stored != nil && result.stored.GetUID() != item.Trigger.UID {
		step.Successor = result.stored.GetUID()
	}
	return step, true
}

// requestType returns the type of a background rule's requests, and "" for any other rule.
func requestType(rule *engine.Rule) sluicev1.RequestType {
	switch rule.Type {
	case engine.Generate:
		return sluicev1.Generate
	case engine.MutateExisting:
		return sluicev1.Mutate
	case engine.Validate, engine.Mutate, engine.VerifyImages:
	}
	return ""
}

// patchID identifies the write that a request was for, however often it was admitted.
func patchID(rule *engine.Rule, item *requests.Item) string {
	trigger := item.Trigger
	switch {
	case rule.Type != engine.MutateExisting:
		return ""
	case trigger.Operation == admissionv1.Create && !trigger.Unstored:
		return pass.CreationPatchID(rule, trigger.UID, item.Spec.PolicyGeneration)
	case trigger.OldResourceVersion != "" && !trigger.Unstored:
		return pass.PatchID(rule, trigger.UID, string(trigger.Operation)+" of version "+trigger.OldResourceVersion)
	}
	return pass.PatchID(rule, trigger.UID, trigger.Name+" at "+trigger.AdmittedAt.UTC().Format(time.RFC3339Nano))
}

// errPolicyChanged says that the stored policy is not the one in the snapshot.
var errPolicyChanged = errors.New("the policy has changed")

// resyncSteps returns the steps of a resync. If there are none for a fault, the result says so.
func (r *reconciler) resyncSteps(ctx context.Context, p *pass.Pass, result *itemResult, search *pass.Adoption) []pass.Step {
	steps, err := r.planResync(ctx, p, result.item, search)
	if errors.Is(err, errPolicyChanged) {
		result.outcome = waiting
	} else {
		result.addError(nil, err)
	}
	return steps
}

func (r *reconciler) planResync(ctx context.Context, p *pass.Pass, item *requests.Item, search *pass.Adoption) ([]pass.Step, error) {
	if err := r.runner.Inventories.DropStrays(ctx, r.key); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Stray parts of an inventory stay until the next periodic pass")
	}
	program := r.policy.Program
	if program == nil && !r.policies.Deleted(r.key.Policy) {
		return nil, nil // it does not compile, or went with its CRD
	}
	inv, err := p.InventoryFor(ctx, item.Cause)
	if err != nil {
		return nil, err
	}
	recorded := inv.Spec.Trigger.Kind != ""
	if program == nil && recorded && inv.Spec.DefinitionUID != r.policies.Definition(r.key.Policy.Kind) {
		return nil, nil // it went with an earlier CRD
	}

	s := pass.Situation{
		Cause:     item.Cause,
		Program:   program,
		Removed:   func(rule string) pass.RemovedRule { return r.history.Removed(r.key.Policy, r.policy, rule) },
		Inventory: inv,
		Trigger:   cmp.Or(engine.Ref(inv.Spec.Trigger), engine.Ref(item.Trigger.ObjectReference)),
		Progress:  item.Status.Progress,
		Adoption:  search,
	}
	if len(item.Found) > 0 {
		s.Adoption = &pass.Adoption{Found: item.Found}
	}
	if program != nil {
		if s.Stored, err = r.readTrigger(ctx, s.Trigger); err != nil {
			return nil, err
		}
		s.Exempt = r.filter.ExemptsObject(s.Trigger.GroupVersionKind(), s.Trigger.Namespace, s.Trigger.Name)
	}
	steps, err := pass.ResyncSteps(s)
	if err == nil && slices.ContainsFunc(steps, func(step pass.Step) bool { return step.Edited }) {
		err = r.confirmPolicy(ctx)
	}
	if err != nil {
		return nil, err
	}
	return steps, nil
}

// confirmPolicy reads the policy live, so that nothing is removed on the word of a
// cache: an earlier leader may have worked from a newer policy than it holds.
func (r *reconciler) confirmPolicy(ctx context.Context) error {
	policy := r.key.Policy
	ref := engine.Ref{APIVersion: kinds.Of(policy.Kind).APIVersion(), Kind: policy.Kind, Namespace: policy.Namespace, Name: policy.Name}
	live, err := r.cluster.Get(ctx, ref)
	absent := pass.Absent(err, ref)
	switch {
	case absent && r.policy.Program == nil:
		return nil
	case err != nil && !absent:
		return fmt.Errorf("reading the policy: %w", err)
	case absent || live.GetUID() != r.policy.UID || live.GetGeneration() != r.policy.Generation:
		return errPolicyChanged
	}
	return nil
}
