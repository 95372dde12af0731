package eval

import (
	"slices"
	"testing"
)

type namedCode struct {
	ExceptionCode
	names []string
}

func (c namedCode) ObjectNames() []string { return c.names }

func TestExceptionIndexKeepsTheOrderOfTheSet(t *testing.T) {
	var index ExceptionIndex
	for i, names := range [][]string{{"a"}, nil, {"b", "a", "b"}, nil} {
		index.Add(&Exception{Index: i, Code: namedCode{names: names}})
	}
	for name, want := range map[string][]int{"a": {0, 1, 2, 3}, "b": {1, 2, 3}, "c": {1, 3}} {
		var got []int
		for _, exception := range index.For(name) {
			got = append(got, exception.Index)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
