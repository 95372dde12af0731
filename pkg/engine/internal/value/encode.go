package value

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// String returns the value as compact JSON.
func (v Value) String() string { return string(v.AppendJSON(nil)) }

// Text returns a string's content, and any other value as compact JSON.
func (v Value) Text() string {
	switch v.kind {
	case KindString:
		return v.text()
	case KindBool:
		return strconv.FormatBool(v.Bool())
	default:
		return v.String()
	}
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends what encoding/json would write: compact, with sorted keys,
// and with <, > and & escaped. NaN and the infinities become null.
func (v Value) AppendJSON(b []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(b, v.Bool())
	case KindNumber:
		if n, whole := v.Int(); whole {
			return strconv.AppendInt(b, n, 10)
		}
		if text, err := json.Marshal(v.Float()); err == nil {
			return append(b, text...)
		}
	case KindString:
		return appendString(b, v.text())
	case KindArray:
		b = append(b, '[')
		for i, item := range v.Items() {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.AppendJSON(b)
		}
		return append(b, ']')
	case KindObject:
		b = append(b, '{')
		for i, m := range v.Members() {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendString(b, m.Key)
			b = append(b, ':')
			b = m.Value.AppendJSON(b)
		}
		return append(b, '}')
	case KindNull:
	}
	return append(b, "null"...)
}

func appendString(b []byte, s string) []byte {
	if plainEnd(s, 0) < len(s) || strings.ContainsAny(s, "<>&") {
		quoted, _ := json.Marshal(s) // a string always encodes
		return append(b, quoted...)
	}
	b = append(b, '"')
	b = append(b, s...)
	return append(b, '"')
}

// Size estimates the length of the value's JSON. It stops counting once the size
// exceeds limit, because a value that refers to one subtree many times can take
// little memory and still be exponentially long as text.
func (v Value) Size(limit int) int {
	size := 2
	switch {
	case v.kind == KindString || v.deferred:
		size += int(v.word)
	case v.kind == KindArray:
		for _, item := range v.Items() {
			size += item.Size(limit-size) + 1
			if size > limit {
				break
			}
		}
	case v.kind == KindObject:
		for _, m := range v.Members() {
			size += len(m.Key) + m.Value.Size(limit-size) + 4
			if size > limit {
				break
			}
		}
	}
	return size
}

// Any returns a copy in the form of unstructured Kubernetes objects. It shares
// no memory with the value, so keeping a part does not keep a request's body.
func (v Value) Any() any {
	switch v.kind {
	case KindBool:
		return v.Bool()
	case KindNumber:
		if n, whole := v.Int(); whole {
			return n
		}
		return v.Float()
	case KindString:
		return strings.Clone(v.text())
	case KindArray:
		items := v.Items()
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = item.Any()
		}
		return list
	case KindObject:
		return v.Map()
	default:
		return nil
	}
}

// Map is Any for an object. Any other kind gives nil.
func (v Value) Map() map[string]any {
	if v.kind != KindObject {
		return nil
	}
	object := make(map[string]any, v.word)
	for _, m := range v.Members() {
		object[strings.Clone(m.Key)] = m.Value.Any()
	}
	return object
}

// From converts whatever encoding/json can encode. A nil map is null.
func From(x any) (Value, error) {
	switch x := x.(type) {
	case nil:
		return Value{}, nil
	case Value:
		return x, nil
	case bool:
		return Bool(x), nil
	case string:
		return String(x), nil
	case int64:
		return Int(x), nil
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return Value{}, fmt.Errorf("%v is not a JSON number", x)
		}
		return Float(x), nil
	case []any:
		return fromSlice(x)
	case map[string]any:
		return fromMap(x)
	default:
		text, err := json.Marshal(x)
		if err != nil {
			return Value{}, err
		}
		return Parse(string(text))
	}
}

func fromSlice(list []any) (v Value, err error) {
	items := make([]Value, len(list))
	for i, item := range list {
		if items[i], err = From(item); err != nil {
			return Value{}, err
		}
	}
	return Array(items...), nil
}

func fromMap(object map[string]any) (Value, error) {
	if object == nil {
		return Value{}, nil
	}
	members := make([]Member, 0, len(object))
	for key, member := range object {
		v, err := From(member)
		if err != nil {
			return Value{}, err
		}
		members = append(members, Member{key, v})
	}
	return Object(members...), nil
}

// FromStringMap converts labels or annotations.
func FromStringMap(texts map[string]string) Value {
	members := make([]Member, 0, len(texts))
	for key, text := range texts {
		members = append(members, Member{key, String(text)})
	}
	return Object(members...)
}
