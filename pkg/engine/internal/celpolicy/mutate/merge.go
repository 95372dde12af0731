package mutate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// merge applies a configuration as server-side apply would, and so removes
// nothing. Unless it may replace atomic values, a patch that holds one is an error.
func merge(kind *eval.Schema, object, patch value.Value, replaceAtomics bool) (value.Value, error) {
	if _, err := kind.FromUnstructured(patch.Any()); err != nil {
		return object, fmt.Errorf("failed to convert patch object to typed object: %w", withoutValues("", err))
	}
	m := merger{kind.Schema}
	if !replaceAtomics {
		if paths := m.atomics(kind.TypeRef, patch, ""); len(paths) > 0 {
			return object, fmt.Errorf("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: %s", strings.Join(paths, ", "))
		}
	}
	return m.merge(kind.TypeRef, object, patch, "")
}

// merger works on patches that are valid in its schema, whose types so resolve.
type merger struct{ *schema.Schema }

// atomics returns the paths of the atomic lists and maps in a patch.
func (m merger) atomics(t schema.TypeRef, patch value.Value, path string) (paths []string) {
	atom, _ := m.Resolve(t)
	switch {
	case patch.Kind() == value.KindObject && atom.Map != nil:
		if atom.Map.ElementRelationship == schema.Atomic {
			return []string{path}
		}
		// Like Kubernetes, this leaves out the values of keys that the schema does not name.
		for _, member := range patch.Members() {
			if field, declared := atom.FindField(member.Key); declared {
				paths = append(paths, m.atomics(field.Type, member.Value, path+"."+member.Key)...)
			}
		}
	case patch.Kind() == value.KindArray && atom.List != nil:
		if atom.List.ElementRelationship == schema.Atomic {
			return []string{path}
		}
		for i, item := range patch.Items() {
			paths = append(paths, m.atomics(atom.List.ElementType, item, path+"["+strconv.Itoa(i)+"]")...)
		}
	}
	return paths
}

// merge descends through granular maps itself, so that what the patch does not
// name is neither read nor copied. All else is left to structured-merge-diff.
func (m merger) merge(t schema.TypeRef, live, patch value.Value, path string) (value.Value, error) {
	if live.IsNull() || !patch.Kind().IsContainer() && !patch.IsNull() {
		return patch, nil
	}
	atom, _ := m.Resolve(t)
	if atom.Map == nil || atom.Map.ElementRelationship == schema.Atomic || live.Kind() != value.KindObject || patch.Kind() != value.KindObject {
		merged, err := mergeWhole(typed.ParseableType{Schema: m.Schema, TypeRef: t}, live, patch)
		if err != nil {
			return live, fmt.Errorf("failed to merge patch: %w", withoutValues(path, err))
		}
		return merged, nil
	}
	members := slices.Grow(slices.Clip(live.Members()), len(patch.Members()))
	for _, member := range patch.Members() {
		memberType := atom.Map.ElementType
		if field, declared := atom.FindField(member.Key); declared {
			memberType = field.Type
		}
		merged, err := m.merge(memberType, live.At(member.Key), member.Value, path+"."+member.Key)
		if err != nil {
			return live, err
		}
		members = append(members, value.Member{Key: member.Key, Value: merged})
	}
	return value.Object(members...), nil
}

func mergeWhole(t typed.ParseableType, live, patch value.Value) (value.Value, error) {
	before, err := t.FromUnstructured(live.Any(), typed.AllowDuplicates)
	if err != nil {
		return live, err
	}
	change, err := t.FromUnstructured(patch.Any())
	if err != nil {
		return live, err
	}
	after, err := before.Merge(change)
	if err != nil || after.AsValue() == nil {
		return value.Value{}, err
	}
	return value.From(after.AsValue().Unstructured())
}

// withoutValues formats the faults found below path. It leaves out the values that they quote,
// which may be a Secret's.
func withoutValues(path string, err error) error {
	faults, ok := errors.AsType[typed.ValidationErrors](err)
	if !ok {
		return err
	}
	texts := make([]string, len(faults))
	for i, fault := range faults {
		message, _, _ := strings.Cut(fault.ErrorMessage, ", got ")
		texts[i] = path + fault.Path + ": " + message
	}
	slices.Sort(texts)
	return errors.New(strings.Join(texts, "; "))
}
