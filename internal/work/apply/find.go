package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Found is an object that carries a rule's labels. That alone proves nothing.
type Found struct {
	// Entry is what its labels say. The source of a copy has no name.
	Entry inventory.Entry
	// Written says that Sluice itself put those labels on this very object, while
	// the rule was as it is. So the rule rendered it.
	Written bool
	// Mislabelled says that its labels lack the present UID of its trigger.
	Mislabelled bool
}

// Describe returns what an object's metadata says of it. Only a write of Sluice's
// from since on counts, and none does if since is zero.
func Describe(ref sluicev1.ObjectReference, rule string, object metav1.Object, since time.Time) Found {
	entry := inventory.Entry{ObjectReference: ref, Rule: rule, TriggerUID: TriggerOf(object).UID, Preexisting: preexisting(object) || predatesLabels(object)}
	source := sluicev1.ObjectReference(described(object, "source"))
	switch {
	case source.Kind != "":
		source.Name = ""
		entry.Source = &source
	case source.UID != "": // all that a GeneratingPolicy's labels say
		entry.Source = &sluicev1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, UID: source.UID}
	}
	return Found{Entry: entry, Written: WrittenSince(object, since)}
}

// WrittenSince reports whether Sluice has labelled an object, and has written it from a time on.
// It is false for the zero time.
func WrittenSince(object metav1.Object, since time.Time) bool {
	// The API server records times in whole seconds.
	return !since.IsZero() && !labelsWrittenAt(object).Before(since.Truncate(time.Second))
}

// Find returns the objects of a kind that carry an owner's labels. It looks in
// every namespace if it may, and otherwise in kind's. Since is as for Describe.
func (a Applier) Find(ctx context.Context, owner Owner, kind engine.Ref, since time.Time) ([]Found, error) {
	found, err := a.findIn(ctx, a.Namespace, owner, kind, since)
	if apierrors.IsForbidden(err) && kind.Namespace != a.Namespace {
		return a.findIn(ctx, kind.Namespace, owner, kind, since)
	}
	return found, err
}

func (a Applier) findIn(ctx context.Context, namespace string, owner Owner, kind engine.Ref, since time.Time) ([]Found, error) {
	objects, err := a.objects(ctx, engine.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	var found []Found
	options := metav1.ListOptions{LabelSelector: owner.selector(owner.mark()).String(), Limit: cluster.PageSize}
	for page, err := range cluster.Pages(ctx, objects.List, options) {
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			live := &page.Items[i]
			if owner.Made(live) && !Inherits(live) {
				found = append(found, Describe(ReferenceTo(live), owner.Rule, live, since))
			}
		}
	}
	return found, nil
}

// TriggerOf reads an object's trigger from its labels. They hold its UID or,
// if an old release of Kyverno wrote them, its name.
func TriggerOf(object metav1.Object) engine.Ref { return described(object, "trigger") }

// Inherits reports whether a controller may have passed an object its labels,
// from a generated object.
func Inherits(object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && controller.UID != TriggerOf(object).UID
}

func described(object metav1.Object, role string) engine.Ref {
	set := object.GetLabels()
	label := func(field string) string { return set[prefix+role+"-"+field] }
	return engine.Ref{
		APIVersion: schema.GroupVersion{Group: label("group"), Version: label("version")}.String(),
		Kind:       label("kind"), Namespace: label("namespace"), Name: label("name"), UID: types.UID(label("uid")),
	}
}

// ReferenceTo names an object.
func ReferenceTo(object *unstructured.Unstructured) sluicev1.ObjectReference {
	return sluicev1.ObjectReference{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(),
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
}
