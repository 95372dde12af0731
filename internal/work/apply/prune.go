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
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Prune deletes an entry's object if it is the owner's, and otherwise abandons it.
func (a Applier) Prune(ctx context.Context, owner Owner, entry inventory.Entry) Change {
	return a.dispose(ctx, owner, entry, true)
}

// Abandon leaves an entry's object in place, without the labels that tie it to its rule.
func (a Applier) Abandon(ctx context.Context, owner Owner, entry inventory.Entry) Change {
	return a.dispose(ctx, owner, entry, false)
}

func (a Applier) dispose(ctx context.Context, owner Owner, entry inventory.Entry, mayDelete bool) Change {
	failure := inventory.AbandonFailed
	if mayDelete {
		failure = inventory.DeleteFailed
	}
	objects, err := a.objects(ctx, engine.Ref(entry.ObjectReference))
	if err != nil {
		return a.failed(entry, failure, err)
	}
	var live *unstructured.Unstructured
	outcome := inventory.Deleted
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		outcome = inventory.Deleted
		if live, err = get(ctx, objects, entry.Name); live == nil || err != nil {
			return err
		}
		held := owner.claimOn(entry, live)
		if held == owned && mayDelete {
			uid, version, propagation := live.GetUID(), live.GetResourceVersion(), metav1.DeletePropagationBackground
			return objects.Delete(ctx, entry.Name, metav1.DeleteOptions{
				// The version too, since labels had a say.
				Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: &version},
				PropagationPolicy: &propagation,
				DryRun:            a.dryRun(),
			})
		}
		if outcome = inventory.Abandoned; held == foreign {
			return nil
		}
		remove := map[string]any{labelPolicyName: nil, labelPolicyNamespace: nil, labelRuleName: nil}
		if held == borrowed && generated(live) {
			remove[labelManagedBy] = nil
		}
		return a.patchMetadata(ctx, objects, entry.Name, map[string]any{
			"resourceVersion": live.GetResourceVersion(),
			"labels":          remove,
			"annotations":     map[string]any{sluicev1.AnnotationPreexisting: nil},
		})
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return a.failed(entry, failure, err)
	}
	return a.changed(entry, outcome, live, nil)
}

func (a Applier) patchMetadata(ctx context.Context, objects dynamic.ResourceInterface, name string, metadata map[string]any) error {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	if _, err = objects.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{DryRun: a.dryRun()}); !apierrors.IsForbidden(err) {
		return err
	}
	// Rules need only the right to update, and roles written for Kyverno may grant no more.
	live, err := objects.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	text, err := live.MarshalJSON()
	if err == nil {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	if err == nil {
		err = live.UnmarshalJSON(text)
	}
	if err == nil {
		_, err = objects.Update(ctx, live, metav1.UpdateOptions{DryRun: a.dryRun()})
	}
	return err
}

// Find returns entries for the objects of a kind that carry an owner's labels.
// It looks in every namespace if it may, and otherwise in kind's.
func (a Applier) Find(ctx context.Context, owner Owner, kind engine.Ref) ([]inventory.Entry, error) {
	list := func(namespace string) (*unstructured.UnstructuredList, error) {
		objects, err := a.objects(ctx, engine.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: namespace})
		if err != nil {
			return nil, err
		}
		return objects.List(ctx, metav1.ListOptions{LabelSelector: owner.selector(owner.mark()).String()})
	}
	found, err := list(a.Namespace)
	if apierrors.IsForbidden(err) && kind.Namespace != a.Namespace {
		found, err = list(kind.Namespace)
	}
	if err != nil {
		return nil, err
	}
	var entries []inventory.Entry
	for i := range found.Items {
		if live := &found.Items[i]; owner.Made(live) && !Inherits(live) {
			entries = append(entries, EntryOf(ReferenceTo(live), owner.Rule, live))
		}
	}
	return entries, nil
}

// ReferenceTo names an object.
func ReferenceTo(object *unstructured.Unstructured) sluicev1.ObjectReference {
	return sluicev1.ObjectReference{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(),
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
}
