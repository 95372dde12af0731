package apply

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// fieldManager is Kyverno's, so that the fields it applied are ours to change and remove.
const fieldManager = "kyverno-generate"

// Desired is an object that a rule wants.
type Desired struct {
	Owner  Owner
	Object *unstructured.Unstructured
	// Entry describes the object, and Prior is its entry in the inventory, or zero.
	Entry, Prior inventory.Entry
	Overwrite    Overwrite
	ServerSide   bool
	// New says that the object is unlikely to exist, so that reading first would be a waste.
	New bool
}

// Overwrite says which existing objects are brought up to date.
type Overwrite uint8

// The objects that may be overwritten.
const (
	OverwriteNone Overwrite = iota
	// OverwriteOwn covers those that the owner made.
	OverwriteOwn
	OverwriteAny
)

var errTerminating = errors.New("it is being deleted")

// Apply creates an object or, if it may, brings it up to date in place.
func (a Applier) Apply(ctx context.Context, d Desired) Change {
	objects, err := a.objects(ctx, engine.Ref(d.Entry.ObjectReference))
	if err != nil {
		return a.failed(d.Entry, inventory.ApplyFailed, err)
	}
	_, sourceLabelled := d.Object.GetLabels()[labelCloneSource]
	d.Object = d.Object.DeepCopy()
	for _, key := range []string{labelRuleName, labelTriggerName} { // a source's would name another owner
		unstructured.RemoveNestedField(d.Object.Object, "metadata", "labels", key)
	}
	if err := addMetadata(d.Object, "labels", d.Owner.labels(d.Entry.Source)); err != nil {
		return a.failed(d.Entry, inventory.ApplyFailed, err)
	}
	unstructured.RemoveNestedField(d.Object.Object, "metadata", "annotations", sluicev1.AnnotationPreexisting) // a source's

	var change Change
	if d.New && !d.ServerSide {
		change = a.create(ctx, objects, d)
	}
	// A quota or a webhook refuses a create before the name is found to be taken.
	if change.Outcome == "" || change.Outcome == inventory.ApplyFailed {
		_ = retry.OnError(retry.DefaultRetry, raced, func() error { // change holds the last error
			change = a.converge(ctx, objects, d, change)
			return change.Err
		})
	}
	written := change.Outcome == inventory.Created || change.Outcome == inventory.Updated
	if d.Entry.Source != nil && !sourceLabelled && !d.Owner.Policy.CEL() && written && !a.DryRun {
		a.labelSource(ctx, engine.Ref(*d.Entry.Source))
	}
	return change
}

func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// converge reads the object, and makes the write that it needs. Last is the
// attempt before, if there was one.
func (a Applier) converge(ctx context.Context, objects dynamic.ResourceInterface, d Desired, last Change) Change {
	live, err := get(ctx, objects, d.Entry.Name)
	switch {
	case err != nil:
		return a.failed(d.Entry, inventory.ApplyFailed, err)
	case live == nil && last.Err != nil && !raced(last.Err):
		return last
	case live == nil:
		return a.create(ctx, objects, d)
	}
	known := d.Prior.UID == live.GetUID()
	d.Entry.UID = live.GetUID()
	d.Entry.Preexisting = preexisting(live) || known && d.Prior.Preexisting || !known && !generated(live)
	switch {
	case d.Overwrite != OverwriteAny && !known && !d.Owner.marks(live):
		return skipped(d.Entry, "it exists, and this rule did not make it for this trigger")
	case d.Overwrite == OverwriteNone:
		return a.changed(d.Entry, inventory.Unchanged, live, live)
	case live.GetDeletionTimestamp() != nil:
		return a.failed(d.Entry, inventory.ApplyFailed, errTerminating)
	}
	return a.update(ctx, objects, d, live)
}

func (a Applier) create(ctx context.Context, objects dynamic.ResourceInterface, d Desired) Change {
	if source := d.Entry.Source; source != nil && source.Kind == d.Entry.Kind && source.Namespace == d.Entry.Namespace && source.Name == d.Entry.Name {
		return skipped(d.Entry, "it is its own source") // a create could only undo its deletion
	}
	var stored *unstructured.Unstructured
	var err error
	if d.ServerSide {
		stored, err = objects.Apply(ctx, d.Entry.Name, d.Object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: a.dryRun()})
	} else {
		stored, err = objects.Create(ctx, d.Object, metav1.CreateOptions{DryRun: a.dryRun()})
	}
	if err != nil {
		return a.writeFailed(d.Entry, err)
	}
	d.Entry.UID, d.Entry.Digest = stored.GetUID(), digest(d, stored)
	return a.changed(d.Entry, inventory.Created, nil, stored)
}

func (a Applier) update(ctx context.Context, objects dynamic.ResourceInterface, d Desired, live *unstructured.Unstructured) Change {
	object := d.Object.DeepCopy()
	if d.Entry.Preexisting {
		// On the object too, so that it is safe even if the inventory is never written.
		if err := addMetadata(object, "annotations", labels.Set{sluicev1.AnnotationPreexisting: "true"}); err != nil {
			return a.failed(d.Entry, inventory.ApplyFailed, err)
		}
	}
	if !d.ServerSide {
		keepBookkeeping(object, live)
	}
	sum := digest(d, live)
	current := sum == d.Prior.Digest || reflect.DeepEqual(content(object), content(live))
	if !current && !a.DryRun && d.Prior.Digest == "" && d.Owner.marks(live) {
		// An adopted object has no digest yet, and may differ only by its defaults.
		probe := a
		probe.DryRun = true
		defaulted, err := probe.overwrite(ctx, objects, object, live, d.ServerSide)
		current = err == nil && reflect.DeepEqual(content(defaulted), content(live))
	}
	if current {
		d.Entry.Digest = sum
		return a.changed(d.Entry, inventory.Unchanged, live, live)
	}
	stored, err := a.overwrite(ctx, objects, object, live, d.ServerSide)
	if err != nil {
		return a.writeFailed(d.Entry, err)
	}
	d.Entry.Digest = digest(d, stored)
	if reflect.DeepEqual(content(stored), content(live)) {
		return a.changed(d.Entry, inventory.Unchanged, live, stored)
	}
	return a.changed(d.Entry, inventory.Updated, live, stored)
}

// overwrite writes object in the place of live, and of no namesake.
func (a Applier) overwrite(ctx context.Context, objects dynamic.ResourceInterface, object, live *unstructured.Unstructured, serverSide bool) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	object.SetUID(live.GetUID())
	if serverSide {
		return objects.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: a.dryRun()})
	}
	object.SetResourceVersion(live.GetResourceVersion())
	return objects.Update(ctx, object, metav1.UpdateOptions{DryRun: a.dryRun()})
}

func (a Applier) writeFailed(entry inventory.Entry, err error) Change {
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return skipped(entry, "its namespace is being deleted")
	case refused(err):
		return a.failed(entry, inventory.ApplyFailed, err)
	}
	return a.failed(entry, inventory.Unknown, err)
}

func skipped(entry inventory.Entry, why string) Change {
	entry.Message = why
	return Change{Change: inventory.Change{Entry: entry, Outcome: inventory.ApplySkipped}}
}

// labelSource marks a source as Kyverno does. Sluice does not depend on the
// label, so a source that may only be read can still be copied.
func (a Applier) labelSource(ctx context.Context, source engine.Ref) {
	objects, err := a.objects(ctx, source)
	if err == nil {
		err = a.patchMetadata(ctx, objects, source.Name, map[string]any{"labels": map[string]any{labelCloneSource: ""}})
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("Cannot label a source", "source", source.String(), "error", err.Error())
	}
}

// addMetadata adds labels or annotations. Unlike SetLabels, it keeps a value of
// the wrong type for the API server to refuse.
func addMetadata(object *unstructured.Unstructured, field string, add labels.Set) error {
	if existing, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", field); existing == nil {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for key, value := range add {
		if unstructured.SetNestedField(object.Object, value, "metadata", field, key) != nil {
			return errors.New("metadata." + field + " must be an object")
		}
	}
	return nil
}

// content is an object without what the API server and its controllers keep in it.
func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, field)
	}
	dropBookkeeping(metadata)
	fields["metadata"] = metadata
	return fields
}

// digest identifies the pair of a rendered and a stored object. Defaulting makes
// the two differ, so only the pair says whether a write would change anything.
func digest(d Desired, stored *unstructured.Unstructured) string {
	encoded, _ := json.Marshal([]any{d.Object.Object, content(stored)}) // JSON values always encode
	return records.Hash(string(stored.GetUID()), string(encoded))
}
