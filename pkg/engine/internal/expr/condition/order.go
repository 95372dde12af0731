package condition

import "sluice.dev/sluice/pkg/engine/internal/scope"

// ordered makes an operator that holds if the operands can be compared, and the
// sign of key - val is accepted.
func ordered(comparison func(key, val operand) (int, bool), accept func(sign int) bool) operator {
	return func(_ *scope.Scope, key, val operand) (bool, error) {
		sign, ok := comparison(key, val)
		return ok && accept(sign), nil
	}
}

func greater(sign int) bool        { return sign > 0 }
func greaterOrEqual(sign int) bool { return sign >= 0 }
func less(sign int) bool           { return sign < 0 }
func lessOrEqual(sign int) bool    { return sign <= 0 }

// compare orders the operands in the first way that suits both.
func compare(key, val operand) (int, bool) {
	if sign, ok := compareExplicitDurations(key, val); ok {
		return sign, true
	}
	if sign, ok := compareQuantities(key, val); ok {
		return sign, true
	}
	if sign, ok := compareNumbers(key, val); ok {
		return sign, true
	}
	if sign, ok := compareQuantityWithNumber(key, val); ok {
		return sign, true
	}
	return compareVersions(key, val)
}
