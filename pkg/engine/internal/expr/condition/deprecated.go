package condition

import (
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func in(s *scope.Scope, key, val operand) (bool, error) {
	found, validTypes, err := subset(s, key, val)
	return validTypes && found, err
}

func notIn(s *scope.Scope, key, val operand) (bool, error) {
	if !key.Kind().IsContainer() && val.Kind() == value.KindArray {
		return anyNotIn(s, key, val)
	}
	found, validTypes, err := subset(s, key, val)
	return validTypes && !found, err
}

// subset evaluates the deprecated operator In. validTypes is false if the operands
// have types that it does not take, which makes both In and NotIn false.
func subset(s *scope.Scope, key, val operand) (found, validTypes bool, err error) {
	items, scalar := key.Items(), key.Kind() != value.KindArray
	switch {
	case key.Kind() == value.KindObject || !allStrings(items):
		return false, false, nil
	case scalar && val.Kind() == value.KindArray:
		found, err = anyIn(s, key, val)
		return found, true, err
	case scalar:
		items = []value.Value{key.Value}
	}
	if val.Kind() == value.KindString && len(items) == 1 && glob.Match(val.Str(), items[0].Text()) {
		return true, true, nil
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
