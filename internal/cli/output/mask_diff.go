package output

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Diff compares two versions of an object, with Secret values masked. Before is nil for a new one.
func (m Mask) Diff(before, after *unstructured.Unstructured) (string, error) {
	m.AllValues = m.AllValues || IsSecret(after)
	from, to := m.maskBoth(nil, withoutServerFields(before), withoutServerFields(after))
	text, err := Diff("live", from, "planned", to)
	lines := strings.SplitAfter(text, "\n")
	if err != nil || len(lines) < 3 {
		return "", err
	}
	lines = lines[2:] // The first two lines name the sides.
	if before == nil {
		// A new object shows only as added lines, without the null that stood for no object.
		lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "+") })
	}
	return strings.Join(lines, ""), nil
}

// withoutServerFields returns an object without the metadata that the API server maintains.
func withoutServerFields(object *unstructured.Unstructured) any {
	if object == nil {
		return nil
	}
	object = object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object.Object
}

// maskBoth masks the two versions of a field together, so that a hidden value that
// changes still shows as a change.
func (m Mask) maskBoth(path []string, before, after any) (from, to any) {
	from, to = m.maskValue(path, before), m.maskValue(path, after)
	switch from := from.(type) {
	case map[string]any:
		if to, ok := to.(map[string]any); ok {
			for key := range from {
				if _, both := to[key]; both {
					from[key], to[key] = m.maskBoth(append(path, key), before.(map[string]any)[key], after.(map[string]any)[key])
				}
			}
		}
	case []any:
		if to, ok := to.([]any); ok {
			for i := range min(len(from), len(to)) {
				from[i], to[i] = m.maskBoth(path, before.([]any)[i], after.([]any)[i])
			}
		}
	case string:
		if to == from && !reflect.DeepEqual(before, after) {
			return from + " (before)", from + " (after)"
		}
	}
	return from, to
}

// maskValue returns a masked copy of the value at path.
func (m Mask) maskValue(path []string, value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		hidden := maps.Clone(value)
		for key, field := range value {
			hidden[key] = m.maskValue(append(path, key), field)
		}
		return hidden
	case []any:
		hidden := make([]any, len(value))
		for i, item := range value {
			hidden[i] = m.maskValue(path, item)
		}
		return hidden
	}
	if m.AllValues && !identifies(path) {
		return masked
	}
	if text, ok := value.(string); ok {
		// In quotes, a value is found whole however short it is.
		if quoted := "'" + text + "'"; !identifies(path) && m.Text(quoted) == "'"+masked+"'" {
			return masked
		}
		return m.Text(text)
	}
	return value
}

// identifies reports whether a field says which object this is, and whose.
func identifies(path []string) bool {
	switch field := strings.Join(path, " "); field {
	case "apiVersion", "kind", "type", "metadata name", "metadata namespace", "metadata labels app.kubernetes.io/managed-by":
		return true
	default:
		return strings.HasPrefix(field, "metadata labels generate.kyverno.io/")
	}
}
