package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// Action is what is done to an object.
type Action string

// The actions.
const (
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	// ActionPatch is a mutate-existing rule's change of a target.
	ActionPatch Action = "patch"
	ActionPrune Action = "prune"
	// ActionDelete is a deletion by a cleanup or deleting policy.
	ActionDelete Action = "delete"
	// ActionAbandon leaves the object in place, without its policy's labels.
	ActionAbandon Action = "abandon"
	// ActionKeep leaves the object in place, and drops it from the inventory.
	ActionKeep Action = "keep"
	// ActionSkip is for an object that a rule wants, and may not write.
	ActionSkip Action = "skip"
	ActionFail Action = "fail"
)

// Effect is what happens, or would happen, to one object. Secret values are not masked.
type Effect struct {
	Action Action
	// OnWrite says that the effect comes only with the trigger's next write.
	OnWrite bool
	Rule    string
	// Object is zero for a rule that failed before it named one.
	Object  engine.Ref
	Message string
	// Before and After are set for a write that leaves an object.
	Before, After *unstructured.Unstructured
}

// effectOf describes a change for the user. The Action is empty if the object is as it should be.
func effectOf(change apply.Change) Effect {
	effect := Effect{Rule: change.Rule, Object: engine.Ref(change.ObjectReference), Message: change.Message}
	switch {
	case change.Err != nil:
		effect.Action, effect.Message = ActionFail, change.Err.Error()
	case change.Outcome == inventory.Created:
		effect.Action, effect.After, effect.Object.UID = ActionCreate, change.After, ""
	case change.Outcome == inventory.Updated:
		effect.Action, effect.Before, effect.After = ActionUpdate, change.Before, change.After
	case change.Outcome == inventory.ApplySkipped:
		effect.Action = ActionSkip
	case change.Outcome == inventory.Deleted:
		effect.Action, effect.Message = ActionPrune, change.Decision.Why
	case change.Outcome == inventory.Abandoned && change.Decision.Labels == fate.RemoveLabels:
		effect.Action, effect.Message = ActionAbandon, change.Decision.Why
	case change.Outcome == inventory.Abandoned:
		effect.Action, effect.Message = ActionKeep, change.Decision.Why
	}
	return effect
}
