package library

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// opaqueType is a CEL type whose values hold a T, and have only methods.
type opaqueType[T comparable] struct{ *types.Type }

func newOpaqueType[T comparable](name string) opaqueType[T] {
	return opaqueType[T]{types.NewOpaqueType(name)}
}

func (t opaqueType[T]) wrap(content T) ref.Val { return opaque[T]{t.Type, content} }

// input declares a name whose value is made afresh for each activation.
func (t opaqueType[T]) input(name string, open func(*eval.State) T) cel.Input {
	return cel.Input{Name: name, Type: t.Type, Load: func(s *eval.State) (ref.Val, error) { return t.wrap(open(s)), nil }}
}

type opaque[T comparable] struct {
	of      *types.Type
	content T
}

func (o opaque[T]) Type() ref.Type              { return o.of }
func (o opaque[T]) Value() any                  { return o }
func (o opaque[T]) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(o)) }

func (o opaque[T]) ConvertToType(t ref.Type) ref.Val {
	if t == types.TypeType {
		return o.of
	}
	return types.NewErr("type conversion error from '%s' to '%s'", o.of, t)
}

func (o opaque[T]) ConvertToNative(t reflect.Type) (any, error) {
	return nil, fmt.Errorf("%s cannot be converted to %v", o.of, t)
}

func view(v value.Value) ref.Val { return cel.View(&v) }

// mapOf returns a CEL map with the keys of an object, and the values that convert
// gives for them.
func mapOf(object value.Value, convert func(value.Member) ref.Val) ref.Val {
	entries := make(map[ref.Val]ref.Val, len(object.Members()))
	for _, m := range object.Members() {
		entries[types.String(m.Key)] = convert(m)
	}
	return &sortedMap{types.NewRefValMap(types.DefaultTypeAdapter, entries), object}
}

// sortedMap gives its keys in order, so that what a policy builds from them is
// the same each time.
type sortedMap struct {
	traits.Mapper
	keys value.Value
}

func (m *sortedMap) Iterator() traits.Iterator { return cel.View(&m.keys).(traits.Iterable).Iterator() }
func (m *sortedMap) IsZeroValue() bool         { return len(m.keys.Members()) == 0 }
func (m *sortedMap) String() string            { return m.keys.String() }

// Value returns the map, because the interpreter calls it to select from an optional.
func (m *sortedMap) Value() any { return m }
