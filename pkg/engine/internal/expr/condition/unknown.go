package condition

import "sluice.dev/sluice/pkg/engine/internal/scope"

// EvalDespite reports whether the block holds, in three-valued logic. If the first
// error is under `any` and unreadable accepts it, that condition is unknown, and
// the block still holds if a later one is true and `all` holds. If it does not,
// the first error is returned.
//
// Once a condition is unknown, so is every other that fails, unless fatal accepts
// its error, which is then returned instead.
func (b *Block) EvalDespite(s *scope.Scope, unreadable, fatal func(error) bool) (bool, error) {
	if b == nil {
		return true, nil
	}
	i, unknown := first(s, b.anyOf, true)
	if unknown != nil && !unreadable(unknown) {
		return false, unknown
	}
	for err := unknown; err != nil; {
		var skipped int
		skipped, err = first(s, b.anyOf[i+1:], true)
		if err != nil && fatal(err) {
			return false, err
		}
		if i += 1 + skipped; i == len(b.anyOf) {
			return false, unknown
		}
	}
	firstFalse, err := first(s, b.allOf, false)
	if err != nil && (unknown == nil || fatal(err)) {
		return false, err
	}
	if firstFalse < len(b.allOf) {
		return false, unknown
	}
	return !b.hasAny || i < len(b.anyOf), nil
}
