package apply

import (
	"context"
	"errors"
	"iter"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// updateManager is the field manager of creates, updates and patches.
	updateManager = "sluice"
	// applyManager is that of server-side applies. It is Kyverno's, so that the
	// fields which Kyverno applied are Sluice's to change and remove.
	applyManager = "kyverno-generate"
)

// Desired is an object that a rule wants.
type Desired struct {
	Owner  Owner
	Object *unstructured.Unstructured
	// Entry describes the object, and Prior is its entry in the inventory, or zero.
	Entry, Prior inventory.Entry
	Overwrite    Overwrite
	ServerSide   bool
	// Sharers yields the other owners whose inventories list the object.
	Sharers iter.Seq[Owner]
	// New says that the object is unlikely to exist, so that reading first would be a waste.
	New bool

	// rendering is a hash of what is wanted. It is set by prepare.
	rendering [16]byte
	// labelledFor is the sharer whose labels the stored object keeps, if there is one.
	labelledFor Owner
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
	if d, err = prepare(d); err != nil {
		return a.failed(d.Entry, inventory.ApplyFailed, err)
	}

	var change Change
	if d.New && !d.ServerSide {
		change = a.create(ctx, objects, d)
	}
	// A quota or a webhook refuses a create before the name is found to be taken.
	if change.Outcome == "" || change.Outcome == inventory.ApplyFailed {
		_ = backoff.Retry(raced, func() error { // change holds the last error
			change = a.converge(ctx, objects, d, change)
			return change.Err
		})
	}
	written := change.Outcome == inventory.Created || change.Outcome == inventory.Updated
	if d.Entry.Source != nil && !sourceLabelled && d.Owner.hasRuleLabels() && written && !a.DryRun {
		a.labelSource(ctx, engine.Ref(*d.Entry.Source))
	}
	return change
}

// prepare makes a rendered object into the one that is to be stored.
func prepare(d Desired) (Desired, error) {
	d.Object = d.Object.DeepCopy()
	leaveToKubernetes(d)
	for _, key := range []string{labelRuleName, labelTriggerName} { // a source's would name another owner
		unstructured.RemoveNestedField(d.Object.Object, "metadata", "labels", key)
	}
	if err := addMetadata(d.Object, "labels", d.Owner.labels(d.Entry.Source)); err != nil {
		return d, err
	}
	for _, key := range []string{sluicev1.AnnotationPreexisting, sluicev1.AnnotationAppliedPatches} { // they speak of the source
		unstructured.RemoveNestedField(d.Object.Object, "metadata", "annotations", key)
	}
	d.rendering = sumOf([]any{d.Object.Object, d.Entry, d.Overwrite, d.ServerSide})
	return d, nil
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
	marked := d.Owner.marks(live)
	if !marked {
		d.labelledFor = d.sharerNamedBy(live)
	}
	shared := d.labelledFor != Owner{}
	// Labels alone do not show that a rule made an object, since users copy them.
	made := known || marked || shared || !labelsWrittenAt(live).IsZero()
	if marked && !known { // it is being adopted
		made = !predatesLabels(live)
	}
	d.Entry.UID = live.GetUID()
	d.Entry.Preexisting = !made || preexisting(live) || known && d.Prior.Preexisting
	switch {
	case d.Overwrite != OverwriteAny && !known && !marked && !shared:
		return skipped(d.Entry, "it exists, and this rule did not make it for this trigger")
	case d.Overwrite == OverwriteNone, d.Overwrite == OverwriteOwn && shared:
		d.Entry.Fingerprint = a.fingerprint(d, Summarize(live))
		return a.changed(d.Entry, inventory.Unchanged, live, live)
	case live.GetDeletionTimestamp() != nil:
		return a.failed(d.Entry, inventory.ApplyFailed, errTerminating)
	case shared:
		// If each sharer wrote its own labels, every pass would undo another's.
		d.Object = withOwnerLabelsOf(d.Object, live)
	}
	return a.update(ctx, objects, d, live)
}

// sharerNamedBy returns the other owner that an object's labels name, or the zero Owner.
func (d Desired) sharerNamedBy(live *unstructured.Unstructured) Owner {
	triggerUID := live.GetLabels()[labelTriggerUID]
	for sharer := range d.Sharers {
		if records.LabelValue(string(sharer.Trigger.UID)) == triggerUID && sharer.Made(live) {
			return sharer
		}
	}
	return Owner{}
}

func (a Applier) create(ctx context.Context, objects dynamic.ResourceInterface, d Desired) Change {
	if source := d.Entry.Source; source != nil && source.Kind == d.Entry.Kind && source.Namespace == d.Entry.Namespace && source.Name == d.Entry.Name {
		return skipped(d.Entry, "it is its own source") // a create could only undo its deletion
	}
	var stored *unstructured.Unstructured
	var err error
	if d.ServerSide {
		stored, err = objects.Apply(ctx, d.Entry.Name, d.Object, metav1.ApplyOptions{FieldManager: applyManager, Force: true, DryRun: a.dryRun()})
	} else {
		stored, err = objects.Create(ctx, d.Object, metav1.CreateOptions{FieldManager: updateManager, DryRun: a.dryRun()})
	}
	if err != nil {
		return a.writeFailed(d.Entry, err)
	}
	return a.changed(a.entryOf(d, stored), inventory.Created, nil, stored)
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
