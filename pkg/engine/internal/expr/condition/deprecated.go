package condition

import (
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// in is the deprecated operator In. It is AnyIn for a scalar key, and an exact subset test for
// a list of strings and a list. Any other list is tested as by AllIn, unless it is empty.
func in(s *scope.Scope, key, val operand) (bool, error) {
	if key.Kind() != value.KindArray {
		return anyIn(s, key, val)
	}
	if found, applies, err := exactSubset(s, key, val); applies || err != nil {
		return found, err
	}
	if len(key.Items()) == 0 { // AllIn would be true, and a deny would refuse every object that has no items.
		return false, nil
	}
	return allIn(s, key, val)
}

// notIn is the deprecated operator NotIn. It is AnyNotIn, except that it reads wildcards as text
// when it compares a list of strings with a list.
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
