package suite

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/cli/output"
)

const (
	trackingLabelPrefix = "generate.kyverno.io/"
	managedByLabel      = "app.kubernetes.io/managed-by"
)

// identify names an object as the report does: apiVersion/Kind/namespace/name.
// A payload has only a name.
func identify(object *unstructured.Unstructured) string {
	if object.GetKind() == "" {
		return object.GetName()
	}
	return strings.Join([]string{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()}, "/")
}

// agrees reports whether want is given, and got does not differ from it.
func agrees(want, got *unstructured.Unstructured) bool {
	if want == nil {
		return false
	}
	text, err := difference(want, got)
	return err == nil && text == ""
}

// difference returns a diff, which is empty if the objects agree in all that counts.
func difference(want, got *unstructured.Unstructured) (string, error) {
	return output.Diff("expected", comparablePart(want), "actual", comparablePart(got))
}

// comparablePart copies an object without its empty values, and without the labels
// that Kyverno puts on what it generates, which expected files often include.
func comparablePart(object *unstructured.Unstructured) any {
	tree, _ := withoutEmpty(object.Object).(map[string]any)
	metadata, _ := tree["metadata"].(map[string]any)
	labels, _ := metadata["labels"].(map[string]any)
	maps.DeleteFunc(labels, func(key string, value any) bool {
		return strings.HasPrefix(key, trackingLabelPrefix) || key == managedByLabel && value == "kyverno"
	})
	return withoutEmpty(tree)
}

// withoutEmpty copies a value without its nulls, empty maps and empty lists. It
// returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, member := range value {
			member = withoutEmpty(member)
			if member != nil {
				kept[key] = member
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			item = withoutEmpty(item)
			if item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	}
	return value
}
