package merge

import (
	"fmt"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

const directiveKey = "$patch"

type directive uint8

const (
	directiveMerge directive = iota
	directiveReplace
	directiveDelete
)

func directiveOf(patch value.Value) (directive, *patchError) {
	switch v, found := patch.Get(directiveKey); {
	case !found || v.Str() == "merge":
		return directiveMerge, nil
	case v.Str() == "replace":
		return directiveReplace, nil
	case v.Str() == "delete":
		return directiveDelete, nil
	default:
		return 0, failf("%s is %s, but must be merge, replace or delete", directiveKey, v)
	}
}

// mergeValue merges a plain patch into the current value. Null stands for
// absence, both in current and in the result.
func mergeValue(patch, current value.Value, s *schema) (value.Value, *patchError) {
	switch {
	case patch.IsNull():
		return patch, nil
	case !current.IsNull() && patch.Kind() != current.Kind() && (patch.Kind().IsContainer() || current.Kind().IsContainer()):
		return current, failf("cannot merge %s into %s", describe(patch), describe(current))
	case patch.Kind() == value.KindObject:
		return mergeMap(patch, current, s)
	case patch.Kind() == value.KindArray && s.isKeyed():
		return mergeList(patch, current, s)
	case patch.Kind() == value.KindArray && slices.ContainsFunc(patch.Items(), hasPosition):
		return mergeByPosition(patch, current)
	case current.Kind() == value.KindString:
		return value.String(patch.Text()), nil
	default:
		return patch, nil
	}
}

func mergeMap(patch, current value.Value, s *schema) (value.Value, *patchError) {
	isNew := current.IsNull()
	switch d, fault := directiveOf(patch); {
	case fault != nil:
		return current, fault
	case d == directiveDelete:
		return value.Value{}, nil
	case d == directiveReplace, isNew && len(patch.Members()) == 0:
		current = value.Object()
	}

	// Both sides are sorted, so one pass does. Nothing is copied before the
	// first change.
	old := current.Members()
	var merged []value.Member
	copied, i := 0, 0
	for _, m := range patch.Members() {
		if m.Key == directiveKey || !isNew && onlyEmptyMaps(m.Value) {
			continue
		}
		for i < len(old) && old[i].Key < m.Key {
			i++
		}
		var before value.Value
		found := i < len(old) && old[i].Key == m.Key
		if found {
			before = old[i].Value
		}
		after, fault := mergeValue(m.Value, before, s.field(m.Key))
		if fault != nil {
			return current, fault.under(m.Key)
		}
		// A null also removes a stored null, and like any member creates its parent.
		if writes := m.Value.IsNull() && (found || current.IsNull()); !writes && value.Equal(before, after) {
			continue
		}
		if merged == nil {
			merged = make([]value.Member, 0, len(old)+len(patch.Members()))
		}
		merged = append(merged, old[copied:i]...)
		if !after.IsNull() {
			merged = append(merged, value.Member{Key: m.Key, Value: after})
		}
		copied = i
		if found {
			copied++
		}
	}
	if merged == nil {
		return current, nil
	}
	return value.Object(append(merged, old[copied:]...)...), nil
}

// onlyEmptyMaps reports whether v is a map that holds nothing but empty maps. A new list entry
// keeps such a field, but an existing element does not gain it. A hostPath volume that gained
// `emptyDir: {}` would be invalid.
func onlyEmptyMaps(v value.Value) bool {
	return v.Kind() == value.KindObject && !slices.ContainsFunc(v.Members(), func(m value.Member) bool { return !onlyEmptyMaps(m.Value) })
}

func describe(v value.Value) string {
	if v.Kind().IsContainer() {
		return "an " + v.Kind().String()
	}
	return "a " + v.Kind().String()
}

// patchError is a fault in a patch. Its path is built on the way out.
type patchError struct {
	path   string
	reason string
}

func failf(format string, args ...any) *patchError {
	return &patchError{reason: fmt.Sprintf(format, args...)}
}

func (e *patchError) under(segment string) *patchError {
	e.path = segment + "/" + e.path
	return e
}

func (e *patchError) Error() string { return e.reason + " at path /" + e.path }
