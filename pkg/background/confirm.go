package background

import (
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// verdict is what stored state says of an admitted request.
type verdict int

const (
	// unconfirmed requests were refused by somebody else, or are not stored yet.
	unconfirmed verdict = iota
	confirmed
	// outlived requests were for an object that has been deleted since.
	outlived
	// overtaken updates were for a version that another write has replaced, so they can never be stored.
	overtaken
)

// confirm compares a trigger with the object that has its name, or nil.
func confirm(trigger *sluicev1.Trigger, stored *unstructured.Unstructured) verdict {
	same := stored != nil && stored.GetUID() == trigger.UID
	happened := true
	switch {
	case trigger.Unstored:
	case trigger.Operation == admissionv1.Create:
		happened = same
	case trigger.Operation == admissionv1.Delete:
		happened = !same || terminating(stored)
	case !same:
		return outlived
	case stored.GetResourceVersion() == trigger.OldResourceVersion:
		happened = false
	case stored.GetAPIVersion() == trigger.APIVersion && engine.LacksChange(stored, trigger.Change):
		return overtaken
	}
	if happened {
		return confirmed
	}
	return unconfirmed
}

func terminating(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }

// detached reports whether a trigger's work runs without a stored object.
func detached(trigger *sluicev1.Trigger) bool {
	return trigger.Unstored || trigger.Operation == admissionv1.Delete
}
