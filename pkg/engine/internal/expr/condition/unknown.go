package condition

import "sluice.dev/sluice/pkg/engine/internal/scope"

// Tolerance says which errors make a condition unknown, instead of ending the
// evaluation of its block. The zero Tolerance accepts none.
type Tolerance struct {
	// Unreadable accepts the error of the first unknown condition, which must be under `any`.
	Unreadable func(error) bool
	// Fatal picks the errors that end the evaluation even after an unknown condition.
	// Any other error then makes its condition unknown too.
	Fatal func(error) bool
}

// unknowns follows the unknown conditions of one evaluation.
type unknowns struct {
	Tolerance
	// first is the error of the first unknown condition.
	first error
}

// firstTrue returns the index of the first true condition, and passes over unknown ones.
// If none is true, it returns len(conditions) and the error of the first unknown one.
func (u *unknowns) firstTrue(s *scope.Scope, conditions []condition) (int, error) {
	for i := range conditions {
		switch holds, err := conditions[i].eval(s); {
		case err == nil && holds:
			return i, nil
		case err == nil, u.follows(err):
		case u.first == nil && u.Unreadable != nil && u.Unreadable(err):
			u.first = err
		default:
			return i, err
		}
	}
	return len(conditions), u.first
}

// follows reports whether err makes a condition unknown because an earlier one is.
func (u *unknowns) follows(err error) bool { return u.first != nil && !u.Fatal(err) }
