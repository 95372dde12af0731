package eval

import "slices"

// ExceptionIndex finds those exceptions of a rule that may cover an object, so that
// exceptions for other objects cost a request nothing. The zero value is empty.
type ExceptionIndex struct {
	byName  map[string][]*Exception
	unnamed []*Exception
}

// Add indexes an exception. Exceptions are added in the order of their set.
func (x *ExceptionIndex) Add(exception *Exception) {
	names := exception.Code.ObjectNames()
	if len(names) == 0 {
		x.unnamed = append(x.unnamed, exception)
	}
	if x.byName == nil {
		x.byName = map[string][]*Exception{}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		x.byName[name] = append(x.byName[name], exception)
	}
}

// For returns the exceptions that may cover an object of a name, in the order of their set.
func (x *ExceptionIndex) For(name string) []*Exception {
	named := x.byName[name]
	if len(named) == 0 {
		return x.unnamed
	}
	both := slices.Concat(named, x.unnamed)
	slices.SortFunc(both, func(a, b *Exception) int { return a.Index - b.Index })
	return both
}
