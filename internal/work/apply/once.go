package apply

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// A patch that appends must not be applied again after a crash or a lost reply.
// So the write that applies it also records its ID, on the target itself.

// maxAppliedPatches bounds that record. It has to cover only the patches whose
// success is stored nowhere else yet, which is what a second or two brings.
const maxAppliedPatches = 500

// repeatable reports whether patching a patched target changes nothing more.
func repeatable(task *engine.Task, target engine.Target, patched *unstructured.Unstructured) bool {
	target.Object = patched
	again, result := task.Patch(target)
	return result.Status != engine.Pass || reflect.DeepEqual(again.Object, patched.Object)
}

func appliedPatches(object *unstructured.Unstructured) []string {
	return strings.Fields(object.GetAnnotations()[sluicev1.AnnotationAppliedPatches])
}

// wasApplied reports whether a target has had the patch with an ID.
func wasApplied(live *unstructured.Unstructured, id string) bool {
	wrote := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == subresourceManager(id) }
	return slices.Contains(appliedPatches(live), id) || slices.ContainsFunc(live.GetManagedFields(), wrote)
}

// markApplied adds an ID to those that live has, in the object that is to replace it.
func markApplied(patched, live *unstructured.Unstructured, id string) error {
	ids := append(appliedPatches(live), id)
	ids = ids[max(0, len(ids)-maxAppliedPatches):]
	return addMetadata(patched, "annotations", labels.Set{sluicev1.AnnotationAppliedPatches: strings.Join(ids, " ")})
}

// subresourceManager is the field manager that records a patch of a subresource,
// where the API server may drop a change of annotations.
func subresourceManager(id string) string { return updateManager + "-" + id }
