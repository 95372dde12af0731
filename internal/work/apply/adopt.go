package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// TriggerOf reads an object's trigger from its labels. They hold its UID or,
// if an old release of Kyverno wrote them, its name.
func TriggerOf(object metav1.Object) engine.Ref { return described(object, "trigger") }

// Inherits reports whether a controller may have passed an object its labels,
// from a generated object.
func Inherits(object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && controller.UID != TriggerOf(object).UID
}

// EntryOf describes an object of a rule by its labels. The source of a copy has
// no name, so that its absence deletes nothing until the rule has rendered it.
func EntryOf(ref sluicev1.ObjectReference, rule string, object metav1.Object) inventory.Entry {
	entry := inventory.Entry{ObjectReference: ref, Rule: rule, TriggerUID: TriggerOf(object).UID, Preexisting: preexisting(object)}
	switch source := sluicev1.ObjectReference(described(object, "source")); {
	case source.Kind != "":
		source.Name, entry.Source = "", &source
	case source.UID != "": // all that a GeneratingPolicy's labels say
		entry.Source = &sluicev1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, UID: source.UID}
	}
	return entry
}

func described(object metav1.Object, role string) engine.Ref {
	set := object.GetLabels()
	label := func(field string) string { return set[prefix+role+"-"+field] }
	return engine.Ref{
		APIVersion: schema.GroupVersion{Group: label("group"), Version: label("version")}.String(),
		Kind:       label("kind"), Namespace: label("namespace"), Name: label("name"), UID: types.UID(label("uid")),
	}
}

// Relabel points the labels of an object at its trigger's present UID. It fails
// unless the object is still at that resourceVersion.
func (a Applier) Relabel(ctx context.Context, owner Owner, object engine.Ref, resourceVersion string) error {
	objects, err := a.objects(ctx, object)
	if err != nil {
		return err
	}
	set := map[string]any{labelTriggerUID: records.LabelValue(string(owner.Trigger.UID))}
	if !owner.Policy.CEL() {
		set[labelTriggerName] = nil
	}
	return a.redact(object, a.patchMetadata(ctx, objects, object.Name, map[string]any{"resourceVersion": resourceVersion, "labels": set}))
}
