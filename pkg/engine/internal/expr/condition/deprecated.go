package condition

import (
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// in is the deprecated operator In. It differs from AllIn only in its wildcards.
func in(s *scope.Scope, key, val operand) (bool, error) {
	if key.Kind() != value.KindArray {
		return anyIn(s, key, val)
	}
	if found, applies, err := exactSubset(s, key, val); applies || err != nil {
		return found, err
	}
	if len(key.Items()) == 0 { // A policy for Kyverno may rely on a glob matching no empty list.
		return false, nil
	}
	return allIn(s, key, val)
}

// notIn is the deprecated operator NotIn. It differs from AnyNotIn only in its wildcards.
func notIn(s *scope.Scope, key, val operand) (bool, error) {
	if found, applies, err := exactSubset(s, key, val); applies || err != nil {
		return applies && !found, err
	}
	return anyNotIn(s, key, val)
}

// exactSubset reports whether each item of the key is an entry of the value, with wildcards
// read as text. It applies only to a list of strings and a list.
func exactSubset(s *scope.Scope, key, val operand) (found, applies bool, err error) {
	items := key.Items()
	if key.Kind() != value.KindArray || !allStrings(items) {
		return false, false, nil
	}
	members, err := val.setFor(s, len(items))
	if err != nil || members.form != formList && members.form != formEncodedList {
		return false, false, err
	}
	for _, item := range items {
		if !members.hasExactly(item.Text()) {
			return false, true, nil
		}
	}
	return true, true, nil
}
