// Package confirm tells from stored state whether an admitted write has happened.
// Another webhook, a quota or a conflict can refuse a request after Sluice has seen it.
package confirm

import (
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Verdict is what stored state says of an admitted request.
type Verdict int

const (
	// Unconfirmed requests were refused by somebody else, or are not stored yet.
	Unconfirmed Verdict = iota
	// Confirmed requests were stored, or leave nothing to tell by.
	Confirmed
	// Outlived requests were for an object that has been deleted since.
	Outlived
	// Overtaken updates were for a version that another write has replaced, so they can never be stored.
	Overtaken
)

// Write compares a trigger with the object that has its name, or nil. The status is that of the trigger's work.
func Write(trigger *sluicev1.Trigger, status sluicev1.TriggerStatus, stored *unstructured.Unstructured) Verdict {
	same := stored != nil && stored.GetUID() == trigger.UID
	happened := true
	switch {
	case trigger.Unstored:
	case trigger.Operation == admissionv1.Create:
		happened = same
	case trigger.Operation == admissionv1.Delete:
		happened = !same || stored.GetDeletionTimestamp() != nil
	case !same:
		return Outlived
	case stored.GetResourceVersion() == trigger.OldResourceVersion:
		happened = false
	case stored.GetAPIVersion() == trigger.APIVersion && engine.LacksChange(stored, trigger.Change):
		// Work that has begun is finished, even if its update has been undone since.
		if status.State == sluicev1.Failed || len(status.Progress) > 0 {
			return Confirmed
		}
		return Overtaken
	}
	if happened {
		return Confirmed
	}
	return Unconfirmed
}
