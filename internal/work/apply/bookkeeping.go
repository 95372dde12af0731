package apply

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// bookkeepingPrefixes begin the annotations and finalizers that Kubernetes' own
// controllers maintain. They would put back what a repair removed, without end.
var bookkeepingPrefixes = []string{
	"deployment.kubernetes.io/", "deprecated.daemonset.template.generation",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner",
	"kubernetes.io/pv-protection", "kubernetes.io/pvc-protection",
	"service.kubernetes.io/load-balancer-cleanup", "resource.kubernetes.io/delete-protection",
}

func isBookkeeping(name string) bool {
	return slices.ContainsFunc(bookkeepingPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// keepBookkeeping carries live's over to the object that is to replace it.
func keepBookkeeping(object, live *unstructured.Unstructured) {
	for key, value := range live.GetAnnotations() {
		if isBookkeeping(key) {
			_ = addMetadata(object, "annotations", labels.Set{key: value}) // the API server refuses a malformed field
		}
	}
	for _, name := range live.GetFinalizers() {
		if own := object.GetFinalizers(); isBookkeeping(name) && !slices.Contains(own, name) {
			object.SetFinalizers(append(own, name))
		}
	}
}

// dropBookkeeping removes it from a shallow copy of an object's metadata.
func dropBookkeeping(metadata map[string]any) {
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		annotations = maps.Clone(annotations)
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return isBookkeeping(key) })
		if metadata["annotations"] = annotations; len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if finalizers, ok := metadata["finalizers"].([]any); ok {
		finalizers = slices.DeleteFunc(slices.Clone(finalizers), func(item any) bool {
			name, _ := item.(string)
			return isBookkeeping(name)
		})
		if metadata["finalizers"] = finalizers; len(finalizers) == 0 {
			delete(metadata, "finalizers")
		}
	}
}
