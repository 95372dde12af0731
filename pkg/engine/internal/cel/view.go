package cel

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// View presents JSON to CEL without copying it. *v must not change while the
// result is in use. The view of an object or array is that very pointer, so
// walking down through them allocates nothing.
func View(v *value.Value) ref.Val {
	switch v.Kind() {
	case value.KindObject:
		return (*objectView)(v)
	case value.KindArray:
		return (*listView)(v)
	case value.KindString:
		return types.String(v.Str())
	case value.KindBool:
		return types.Bool(v.Bool())
	case value.KindNumber:
		if n, whole := v.Int(); whole {
			return types.Int(n)
		}
		return types.Double(v.Float())
	default:
		return types.NullValue
	}
}

type (
	objectView value.Value
	listView   value.Value
)

var (
	_ traits.Mapper = (*objectView)(nil)
	_ traits.Lister = (*listView)(nil)
)

func (o *objectView) json() value.Value { return value.Value(*o) }
func (o *objectView) Type() ref.Type    { return types.MapType }
func (o *objectView) Size() ref.Val     { return types.Int(len(o.json().Members())) }
func (o *objectView) IsZeroValue() bool { return len(o.json().Members()) == 0 }
func (o *objectView) String() string    { return o.json().String() }

// Value returns the view, because the interpreter calls it to select from an optional.
func (o *objectView) Value() any { return o }

func (o *objectView) ConvertToType(t ref.Type) ref.Val { return convertToType(o, types.MapType, t) }

func (o *objectView) ConvertToNative(t reflect.Type) (any, error) {
	return types.DefaultTypeAdapter.NativeToValue(o.json().Any()).ConvertToNative(t)
}

func (o *objectView) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return nil, false
	}
	if member := o.member(string(name)); member != nil {
		return View(member), true
	}
	return nil, false
}

// member returns the value of a key, or nil if there is none.
func (o *objectView) member(name string) *value.Value {
	members := o.json().Members()
	// A linear search mostly compares the lengths of keys, so it is faster than a
	// binary search on all but large objects.
	const scanLimit = 32
	if len(members) > scanLimit {
		i, _ := slices.BinarySearchFunc(members, name, func(m value.Member, key string) int { return strings.Compare(m.Key, key) })
		members = members[i:min(i+1, len(members))]
	}
	for i := range members {
		if members[i].Key == name {
			return &members[i].Value
		}
	}
	return nil
}

func (o *objectView) Get(key ref.Val) ref.Val {
	if v, found := o.Find(key); found {
		return v
	}
	return types.ValOrErr(key, "no such key: %v", key)
}

func (o *objectView) Contains(key ref.Val) ref.Val {
	_, found := o.Find(key)
	return types.Bool(found)
}

func (o *objectView) Iterator() traits.Iterator { return &keyIterator{rest: o.json().Members()} }

func (o *objectView) Equal(other ref.Val) ref.Val {
	if view, ok := other.(*objectView); ok {
		return types.Bool(value.Equal(o.json(), view.json()))
	}
	entries, ok := other.(traits.Mapper)
	if !ok || entries.Size() != o.Size() {
		return types.False
	}
	members := o.json().Members()
	for i := range members {
		if v, found := entries.Find(types.String(members[i].Key)); !found || types.Equal(View(&members[i].Value), v) != types.True {
			return types.False
		}
	}
	return types.True
}

func (l *listView) json() value.Value { return value.Value(*l) }
func (l *listView) Type() ref.Type    { return types.ListType }
func (l *listView) Size() ref.Val     { return types.Int(len(l.json().Items())) }
func (l *listView) IsZeroValue() bool { return len(l.json().Items()) == 0 }
func (l *listView) String() string    { return l.json().String() }
func (l *listView) Value() any        { return l }

func (l *listView) ConvertToType(t ref.Type) ref.Val { return convertToType(l, types.ListType, t) }

func (l *listView) ConvertToNative(t reflect.Type) (any, error) {
	return types.DefaultTypeAdapter.NativeToValue(l.json().Any()).ConvertToNative(t)
}

func (l *listView) Get(index ref.Val) ref.Val {
	i, err := types.IndexOrError(index)
	if err != nil {
		return types.ValOrErr(index, "%v", err)
	}
	items := l.json().Items()
	if i < 0 || i >= len(items) {
		return types.NewErr("index '%d' out of range in list size '%d'", i, len(items))
	}
	return View(&items[i])
}

func (l *listView) Contains(item ref.Val) ref.Val {
	items := l.json().Items()
	for i := range items {
		if item.Equal(View(&items[i])) == types.True {
			return types.True
		}
	}
	return types.False
}

func (l *listView) Iterator() traits.Iterator { return &itemIterator{rest: l.json().Items()} }

func (l *listView) Add(other ref.Val) ref.Val {
	tail, ok := other.(traits.Lister)
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	if tail.Size() == types.IntZero {
		return l
	}
	items := l.json().Items()
	if view, ok := tail.(*listView); ok {
		joined := value.Array(slices.Concat(items, view.json().Items())...)
		return (*listView)(&joined)
	}
	head := make([]ref.Val, len(items))
	for i := range items {
		head[i] = View(&items[i])
	}
	return types.NewRefValList(types.DefaultTypeAdapter, head).Add(tail)
}

func (l *listView) Equal(other ref.Val) ref.Val {
	if view, ok := other.(*listView); ok {
		return types.Bool(value.Equal(l.json(), view.json()))
	}
	list, ok := other.(traits.Lister)
	if !ok || list.Size() != l.Size() {
		return types.False
	}
	items := l.json().Items()
	for i := range items {
		if types.Equal(View(&items[i]), list.Get(types.Int(i))) != types.True {
			return types.False
		}
	}
	return types.True
}

func convertToType(v ref.Val, own *types.Type, to ref.Type) ref.Val {
	switch to {
	case own:
		return v
	case types.TypeType:
		return own
	default:
		return types.NewErr("type conversion error from '%s' to '%s'", own, to)
	}
}

// iterator has the ref.Val methods that cel-go requires of an iterator. No
// expression can call them.
type iterator struct{}

func (iterator) Type() ref.Type                 { return types.IteratorType }
func (iterator) Value() any                     { return nil }
func (iterator) Equal(ref.Val) ref.Val          { return types.NoSuchOverloadErr() }
func (iterator) ConvertToType(ref.Type) ref.Val { return types.NoSuchOverloadErr() }
func (iterator) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("an iterator cannot be converted")
}

type itemIterator struct {
	iterator
	rest []value.Value
}

func (it *itemIterator) HasNext() ref.Val { return types.Bool(len(it.rest) > 0) }

func (it *itemIterator) Next() ref.Val {
	if len(it.rest) == 0 {
		return nil
	}
	item := &it.rest[0]
	it.rest = it.rest[1:]
	return View(item)
}

type keyIterator struct {
	iterator
	rest []value.Member
}

func (it *keyIterator) HasNext() ref.Val { return types.Bool(len(it.rest) > 0) }

func (it *keyIterator) Next() ref.Val {
	if len(it.rest) == 0 {
		return nil
	}
	key := it.rest[0].Key
	it.rest = it.rest[1:]
	return types.String(key)
}
