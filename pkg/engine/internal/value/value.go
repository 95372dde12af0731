// Package value is the engine's representation of JSON.
//
// A Value is immutable, so requests, policies and patches share subtrees
// freely, across goroutines too. Reading one never allocates.
package value

import (
	"math"
	"slices"
	"strings"
	"unsafe"
)

// Kind is the JSON type of a Value.
type Kind uint8

// The JSON types.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// IsContainer reports whether the kind is an array or an object.
func (k Kind) IsContainer() bool { return k == KindArray || k == KindObject }

func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is a JSON value. The zero Value is null. An accessor for another kind
// than the value's own returns its zero result.
//
// It is packed as log/slog packs its values: an interface would allocate for
// every string and slice that the parser finds.
type Value struct {
	_    [0]func()      // use Equal, not ==
	data unsafe.Pointer // the first byte, item or member
	word uint64         // their count, or the bits of a number or bool
	tag
}

// tag is a struct of its own because the compiler keeps a struct in registers
// only if it has at most four fields.
type tag struct {
	kind     Kind
	fraction bool // word holds a float64 rather than an int64
	deferred bool // data is the JSON text of an array, parsed when it is read
}

// Member is one key of an object.
type Member struct {
	Key   string
	Value Value
}

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{tag: tag{kind: KindBool}, word: 1}
	}
	return Value{tag: tag{kind: KindBool}}
}

// Int returns a whole number.
func Int(n int64) Value { return Value{tag: tag{kind: KindNumber}, word: uint64(n)} }

// Float returns a number. There is one number type: Float(2) is Int(2).
func Float(f float64) Value {
	if f == math.Trunc(f) && f >= -1<<63 && f < 1<<63 {
		return Int(int64(f))
	}
	return Value{tag: tag{kind: KindNumber, fraction: true}, word: math.Float64bits(f)}
}

// String returns a string.
func String(s string) Value {
	return Value{tag: tag{kind: KindString}, data: unsafe.Pointer(unsafe.StringData(s)), word: uint64(len(s))}
}

// Array returns an array, which takes ownership of items.
func Array(items ...Value) Value {
	return Value{tag: tag{kind: KindArray}, data: unsafe.Pointer(unsafe.SliceData(items)), word: uint64(len(items))}
}

// Strings returns an array of strings.
func Strings(texts []string) Value {
	items := make([]Value, len(texts))
	for i, s := range texts {
		items[i] = String(s)
	}
	return Array(items...)
}

// Object returns an object, which takes ownership of members and sorts them.
// Of several members with one key, the last wins.
func Object(members ...Member) Value {
	for i := 1; i < len(members); i++ {
		if !before(members[i-1].Key, members[i].Key) {
			return sortedObject(sortAndDeduplicate(members))
		}
	}
	return sortedObject(members)
}

// before is a < b. Most keys differ in their first byte, which takes no call to compare.
func before(a, b string) bool {
	if a != "" && b != "" && a[0] != b[0] {
		return a[0] < b[0]
	}
	return a < b
}

// Same reports whether two values are one and the same in memory. If they are not,
// they may still be equal.
func Same(a, b Value) bool { return a.data == b.data && a.word == b.word && a.tag == b.tag }

func sortedObject(members []Member) Value {
	return Value{tag: tag{kind: KindObject}, data: unsafe.Pointer(unsafe.SliceData(members)), word: uint64(len(members))}
}

// sortAndDeduplicate sorts members in place, and keeps only the last of those that
// share a key.
func sortAndDeduplicate(members []Member) []Member {
	sortMembers(members)
	kept := 0
	for i := range members {
		if i+1 < len(members) && members[i+1].Key == members[i].Key {
			continue
		}
		if kept < i {
			members[kept] = members[i]
		}
		kept++
	}
	return members[:kept]
}

// sortMembers sorts members by key, and keeps the order of equal keys. Nearly
// every object is small, and for those an insertion sort that moves each member
// once takes half as long as the standard library's sort.
func sortMembers(members []Member) {
	if len(members) > scanLimit {
		slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		return
	}
	for i := 1; i < len(members); i++ {
		m, at := members[i], i
		for at > 0 && before(m.Key, members[at-1].Key) {
			at--
		}
		if at < i {
			copy(members[at+1:i+1], members[at:i])
			members[at] = m
		}
	}
}

// Kind returns the value's JSON type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.kind == KindBool && v.word == 1 }

// Int returns the value if it is a whole number that fits an int64.
func (v Value) Int() (int64, bool) {
	if v.kind != KindNumber || v.fraction {
		return 0, false
	}
	return int64(v.word), true
}

// Float returns any number.
func (v Value) Float() float64 {
	if v.fraction {
		return math.Float64frombits(v.word)
	}
	n, _ := v.Int()
	return float64(n)
}

// Str returns a string's content.
func (v Value) Str() string {
	if v.kind != KindString {
		return ""
	}
	return v.text()
}

func (v Value) text() string { return unsafe.String((*byte)(v.data), int(v.word)) }

// Items returns an array's items, which the caller must not change.
func (v Value) Items() []Value {
	if v.kind != KindArray {
		return nil
	}
	if v.deferred {
		return parseDeferred(v.text())
	}
	return unsafe.Slice((*Value)(v.data), int(v.word))
}

// Members returns an object's members, sorted by key. The caller must not
// change them.
func (v Value) Members() []Member {
	if v.kind != KindObject {
		return nil
	}
	return unsafe.Slice((*Member)(v.data), int(v.word))
}

// scanLimit is the number of members up to which a linear search is faster than a
// binary search. Testing keys for equality mostly compares their lengths, whereas
// ordering them compares their bytes.
const scanLimit = 32

// Get returns an object's member, and whether there is one.
func (v Value) Get(key string) (Value, bool) {
	members := v.Members()
	if len(members) > scanLimit {
		if i, found := search(members, key); found {
			return members[i].Value, true
		}
		return Value{}, false
	}
	for i := range members {
		if members[i].Key == key {
			return members[i].Value, true
		}
	}
	return Value{}, false
}

func search(members []Member, key string) (int, bool) {
	return slices.BinarySearchFunc(members, key, func(m Member, key string) int { return strings.Compare(m.Key, key) })
}

// At follows keys through nested objects. It gives null where the path ends early.
func (v Value) At(keys ...string) Value {
	for _, key := range keys {
		v, _ = v.Get(key)
	}
	return v
}

// With returns the object with one member set. Any other kind counts as empty.
func (v Value) With(key string, member Value) Value {
	members := v.Members()
	i, found := search(members, key)
	rest := members[i:]
	if found {
		rest = rest[1:]
	}
	return sortedObject(slices.Concat(members[:i], []Member{{key, member}}, rest))
}

// WithAt returns the object with the member at a path set, parents included.
func (v Value) WithAt(keys []string, member Value) Value {
	if len(keys) == 0 {
		return member
	}
	return v.With(keys[0], v.At(keys[0]).WithAt(keys[1:], member))
}

// Without returns the object with one member removed.
func (v Value) Without(key string) Value {
	members := v.Members()
	i, found := search(members, key)
	if !found {
		return v
	}
	return sortedObject(slices.Concat(members[:i], members[i+1:]))
}

// Equal reports deep equality. A subtree that a and b share is not walked.
func Equal(a, b Value) bool {
	if a.kind != b.kind {
		return false
	}
	if a.data == b.data && a.word == b.word && a.tag == b.tag {
		return true
	}
	switch a.kind {
	case KindString:
		return a.text() == b.text()
	case KindArray:
		return slices.EqualFunc(a.Items(), b.Items(), Equal)
	case KindObject:
		return slices.EqualFunc(a.Members(), b.Members(), func(x, y Member) bool {
			return x.Key == y.Key && Equal(x.Value, y.Value)
		})
	default:
		return false
	}
}
