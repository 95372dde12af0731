package apply

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Relabel points the labels of an entry's object at its trigger's present UID. It
// fails if the object has been replaced.
func (a Applier) Relabel(ctx context.Context, owner Owner, entry inventory.Entry) error {
	ref := engine.Ref(entry.ObjectReference)
	objects, err := a.objects(ctx, ref)
	if err != nil {
		return err
	}
	set := map[string]any{labelTriggerUID: records.LabelValue(string(owner.Trigger.UID))}
	if owner.hasRuleLabels() {
		set[labelTriggerName] = nil
	}
	err = a.patchMetadata(ctx, objects, entry.Name, map[string]any{"uid": entry.UID, "labels": set})
	return a.redact(ref, err)
}

// removeLabels takes off the labels that tie an object to its rule. One that was
// only overwritten stops being marked as managed, too.
func (a Applier) removeLabels(ctx context.Context, objects dynamic.ResourceInterface, live *unstructured.Unstructured, overwritten bool) error {
	remove := map[string]any{labelPolicyName: nil, labelPolicyNamespace: nil, labelRuleName: nil}
	if overwritten && generated(live) {
		remove[labelManagedBy] = nil
	}
	return a.patchMetadata(ctx, objects, live.GetName(), map[string]any{
		"resourceVersion": live.GetResourceVersion(),
		"labels":          remove,
		"annotations":     map[string]any{sluicev1.AnnotationPreexisting: nil},
	})
}

// passLabels makes labels that name one owner name another.
func (a Applier) passLabels(ctx context.Context, objects dynamic.ResourceInterface, live *unstructured.Unstructured, from, to Owner) error {
	if !from.marks(live) {
		return nil
	}
	set := map[string]any{labelRuleName: nil, labelTriggerName: nil} // each kind of policy sets only one of them
	for key, value := range to.labels(nil) {
		set[key] = value
	}
	return a.patchMetadata(ctx, objects, live.GetName(), map[string]any{"resourceVersion": live.GetResourceVersion(), "labels": set})
}

// patchMetadata merges fields into an object's metadata.
func (a Applier) patchMetadata(ctx context.Context, objects dynamic.ResourceInterface, name string, metadata map[string]any) error {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	_, err = objects.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: updateManager, DryRun: a.dryRun()})
	if !apierrors.IsForbidden(err) {
		return err
	}
	// Rules need only the right to update, and roles written for Kyverno may grant no more.
	live, err := objects.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	text, err := live.MarshalJSON()
	if err != nil {
		return err
	}
	if text, err = jsonpatch.MergePatch(text, patch); err != nil {
		return err
	}
	if err = live.UnmarshalJSON(text); err != nil {
		return err
	}
	_, err = objects.Update(ctx, live, metav1.UpdateOptions{FieldManager: updateManager, DryRun: a.dryRun()})
	return err
}
