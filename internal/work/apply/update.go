package apply

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// update brings an existing object up to date, and writes nothing if it is.
func (a Applier) update(ctx context.Context, objects dynamic.ResourceInterface, d Desired, live *unstructured.Unstructured) Change {
	object := d.Object.DeepCopy()
	if d.Entry.Preexisting {
		// On the object too, so that it is safe even if the inventory is never written.
		if err := addMetadata(object, "annotations", labels.Set{sluicev1.AnnotationPreexisting: "true"}); err != nil {
			return a.failed(d.Entry, inventory.ApplyFailed, err)
		}
	}
	if !d.ServerSide {
		keepFilledIn(object, live)
		keepBookkeeping(object, live)
	}
	sum := digest(d, live)
	// A digest is keyed only if the object may hold a Secret's values.
	current := d.Prior.Digest == sum || d.Prior.Digest == a.Key.Hash(sum) || reflect.DeepEqual(content(object), content(live))
	if !current && !a.DryRun && d.Prior.Digest == "" && d.Owner.marks(live) {
		// An adopted object has no digest yet, and may differ only by its defaults.
		probe := a
		probe.DryRun = true
		defaulted, err := probe.overwrite(ctx, objects, object, live, d.ServerSide)
		current = err == nil && reflect.DeepEqual(content(defaulted), content(live))
	}
	if current {
		return a.changed(a.entryOf(d, live), inventory.Unchanged, live, live)
	}
	stored, err := a.overwrite(ctx, objects, object, live, d.ServerSide)
	if err != nil {
		return a.writeFailed(d.Entry, err)
	}
	d.Entry = a.entryOf(d, stored)
	if reflect.DeepEqual(content(stored), content(live)) {
		return a.changed(d.Entry, inventory.Unchanged, live, stored)
	}
	return a.changed(d.Entry, inventory.Updated, live, stored)
}

// entryOf returns the entry of an object that is stored as its rule wants it.
func (a Applier) entryOf(d Desired, stored *unstructured.Unstructured) inventory.Entry {
	entry := d.Entry
	entry.UID = stored.GetUID()
	entry.Fingerprint = a.fingerprint(d, Summarize(stored))
	entry.Digest = digest(d, stored)
	if a.RedactValues || IsSecret(engine.Ref(entry.ObjectReference)) {
		entry.Digest = a.Key.Hash(entry.Digest)
	}
	return entry
}

// overwrite writes object in the place of live, and of no namesake.
func (a Applier) overwrite(ctx context.Context, objects dynamic.ResourceInterface, object, live *unstructured.Unstructured, serverSide bool) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	object.SetUID(live.GetUID())
	if serverSide {
		return objects.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: applyManager, Force: true, DryRun: a.dryRun()})
	}
	object.SetResourceVersion(live.GetResourceVersion())
	return objects.Update(ctx, object, metav1.UpdateOptions{FieldManager: updateManager, DryRun: a.dryRun()})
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
	fields := content(withoutFilledIn(stored, d.Object))
	encoded, _ := json.Marshal([]any{d.Object.Object, fields}) // JSON values always encode
	return records.Hash(string(stored.GetUID()), string(encoded))
}
