package library

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// parsed presents JSON that was parsed from text to CEL, without copying it. Unlike
// in cel.View, every number is a double.
func parsed(v value.Value) ref.Val { return withDoubles(view(v)) }

// withDoubles turns the ints of a view into doubles, as they are read.
func withDoubles(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Int:
		return types.Double(v)
	case traits.Mapper:
		return &parsedMap{v}
	case traits.Lister:
		return &parsedList{v}
	default:
		return v
	}
}

type (
	parsedMap      struct{ traits.Mapper }
	parsedList     struct{ traits.Lister }
	parsedIterator struct{ traits.Iterator }
)

func (m *parsedMap) Get(key ref.Val) ref.Val { return withDoubles(m.Mapper.Get(key)) }
func (m *parsedMap) IsZeroValue() bool       { return m.Size() == types.IntZero }
func (m *parsedMap) String() string          { return fmt.Sprint(m.Mapper) }

// Value returns the map, because the interpreter calls it to select from an optional.
func (m *parsedMap) Value() any { return m }

func (m *parsedMap) Find(key ref.Val) (ref.Val, bool) {
	v, found := m.Mapper.Find(key)
	return withDoubles(v), found
}

func (m *parsedMap) ConvertToType(t ref.Type) ref.Val {
	if t == types.MapType {
		return m
	}
	return m.Mapper.ConvertToType(t)
}

func (l *parsedList) Get(index ref.Val) ref.Val { return withDoubles(l.Lister.Get(index)) }
func (l *parsedList) Iterator() traits.Iterator { return parsedIterator{l.Lister.Iterator()} }
func (l *parsedList) IsZeroValue() bool         { return l.Size() == types.IntZero }
func (l *parsedList) String() string            { return fmt.Sprint(l.Lister) }
func (l *parsedList) Value() any                { return l }

func (l *parsedList) Add(other ref.Val) ref.Val {
	var items []ref.Val
	for it := l.Iterator(); it.HasNext() == types.True; {
		items = append(items, it.Next())
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items).Add(other)
}

func (l *parsedList) ConvertToType(t ref.Type) ref.Val {
	if t == types.ListType {
		return l
	}
	return l.Lister.ConvertToType(t)
}

func (it parsedIterator) Next() ref.Val { return withDoubles(it.Iterator.Next()) }
