package condition

import (
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/numeric"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func equals(_ *scope.Scope, key, val operand) (bool, error) { return equal(key, val), nil }

func notEquals(_ *scope.Scope, key, val operand) (bool, error) { return !equal(key, val), nil }

// equal lets the key's type decide how to compare, so it is not symmetric. A boolean or a
// number equals its text, since a label holds "true" where a policy may say true.
func equal(key, val operand) bool {
	switch key.Kind() {
	case value.KindBool:
		return val.Kind() == value.KindString && val.Str() == key.Text() || value.Equal(key.Value, val.Value)
	case value.KindNumber:
		sign, ok := compareNumbers(key, val)
		return ok && sign == 0
	case value.KindString:
		if numeric.Plausible(key.Str()) {
			if sign, ok := compareExplicitDurations(key, val); ok {
				return sign == 0
			}
			if sign, ok := compareQuantities(key, val); ok {
				return sign == 0
			}
		}
		if val.Kind() == value.KindBool || val.Kind() == value.KindNumber {
			return key.Str() == val.Text()
		}
		return val.Kind() == value.KindString && glob.Match(val.Str(), key.Str())
	default:
		return value.Equal(key.Value, val.Value)
	}
}
