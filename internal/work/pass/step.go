package pass

import (
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// Action is what a step does.
type Action uint8

// The actions.
const (
	// Apply generates or patches, if the rule applies to the trigger.
	Apply Action = iota
	// Retract disposes of the rule's objects, unless it still applies to the trigger.
	Retract
	// Review writes no object. It decides the fate of each, for the step's Reason.
	Review
)

// Step is one rule's work for one trigger.
type Step struct {
	Action Action
	// Rule is a stand-in without a Program if the rule has been removed.
	Rule    *engine.Rule
	Trigger engine.Ref
	// Request is nil if there is no trigger to evaluate the rule for.
	Request *engine.Request
	// Retained is recorded, for later resyncs.
	Retained engine.Retained
	// Detached says that no stored trigger stands behind Request, so whether the
	// rule applies is not asked again.
	Detached bool
	// Reason is why an object would not be rendered by this step.
	Reason fate.Reason
	// Successor is the trigger that now has the name of a deleted one. Its objects stay.
	Successor types.UID
	// Adoption, unless it is nil, first adds objects that the inventory lacks.
	Adoption *Adoption

	// PatchID makes sure that a patch which cannot be repeated is applied once. If
	// it is empty, such patches are left out.
	PatchID string
	// Patched holds the targets that earlier attempts dealt with.
	Patched []string

	// Edited says that the step follows from an edit or the removal of its rule.
	Edited bool
	// resync is set for the steps that ResyncSteps returns.
	resync *resyncStep
}

// Adoption says which objects to consider for the inventory.
type Adoption struct {
	// Found holds them, if they are known already. Otherwise they are searched for by their labels.
	Found []apply.Found
	// Since is when the work began that may have made objects without recording them.
	Since time.Time
}

// Result is what a step did, also if it failed.
type Result struct {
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

// patchIDDigits gives 40 bits, among the few hundred IDs that a target records.
const patchIDDigits = 10

// PatchID identifies a rule's patch for one event in the life of a trigger.
func PatchID(rule *engine.Rule, trigger types.UID, event string) string {
	return records.Hash(string(rule.Program.UID), rule.Name, string(trigger), event)[:patchIDDigits]
}

// likelyNew reports whether the objects that the inventory lacks probably do not exist.
func (s Step) likelyNew() bool {
	if s.resync != nil {
		return s.resync.likelyNew
	}
	return s.Action == Apply && s.Request.Attributes().Operation == admissionv1.Create
}

// converted reports whether a resync has read its stored trigger in another version than
// the recorded one. A field that the rule reads may then have moved, though nobody changed it.
func (s Step) converted() bool { return s.resync.stored.GetAPIVersion() != s.Trigger.APIVersion }

// overwrite says which existing objects the step brings up to date.
func (s Step) overwrite() apply.Overwrite {
	switch {
	case s.Rule.NeedsRequester && s.resync != nil && len(s.Retained.Fields) == 0:
		return apply.OverwriteNone // what was rendered for a user beats what is rendered for nobody
	case s.Rule.Traits.UpdatesOnlyOwn:
		return apply.OverwriteOwn
	case s.Rule.Synchronize:
		return apply.OverwriteAny
	}
	return apply.OverwriteNone
}
