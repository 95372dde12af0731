// Package strict decodes JSON that people wrote, and names each mistake by its path.
package strict

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// Options adjust Decode. The zero value reads as the Kubernetes API does.
type Options struct {
	// IgnoreCase matches keys to the fields of a struct whatever their case.
	IgnoreCase bool
}

// Decode reads raw into a typed value, and returns the mistakes in the order
// of the text, with paths below path, which may be nil. Their types are
// field.ErrorTypeForbidden for an unknown field, ErrorTypeDuplicate for a
// repeated key, and ErrorTypeTypeInvalid for a value that does not fit. null
// fits everything. The rest of the text is decoded despite them, except after a
// value that a type's own UnmarshalJSON refuses.
func Decode[T any](raw []byte, into *T, path *field.Path, options Options) field.ErrorList {
	unmarshal := kjson.UnmarshalCaseSensitivePreserveInts
	if options.IgnoreCase {
		unmarshal = json.Unmarshal
	}
	err := unmarshal(raw, into)
	w := walker{Options: options, raw: raw, tokens: json.NewDecoder(bytes.NewReader(raw))}
	if json.Valid(raw) { // which also bounds the depth
		w.tokens.UseNumber()
		w.value(reflect.TypeFor[T](), path)
	}
	if err != nil && !slices.ContainsFunc(w.errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTypeInvalid }) {
		w.mistyped(path, err.Error())
	}
	return w.errs
}

// OriginUnknown is the Origin of the fault for an unknown field.
const OriginUnknown = "unknownField"

// Unknown is the fault for a key that is none of the known ones.
func Unknown(parent *field.Path, key string, known []string) *field.Error {
	detail := "unknown field"
	if nearest := Nearest(key, known); nearest != "" {
		detail += fmt.Sprintf(", did you mean %q?", nearest)
	}
	return field.Forbidden(parent.Child(key), detail).WithOrigin(OriginUnknown)
}

// walker reads valid JSON token by token, and compares each value with the Go type
// that it is decoded into.
type walker struct {
	Options
	raw    []byte
	tokens *json.Decoder
	errs   field.ErrorList
}

var anyType = reflect.TypeFor[any]()

func (w *walker) next() json.Token {
	token, _ := w.tokens.Token() // the text is valid
	return token
}

func (w *walker) mistyped(path *field.Path, detail string) {
	w.errs = append(w.errs, field.TypeInvalid(path, field.OmitValueType{}, detail))
}

func (w *walker) value(t reflect.Type, path *field.Path) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	start := w.tokens.InputOffset()
	token := w.next()
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	got, want := shapeOfToken(token), shapeOfType(t)
	inner := t
	switch {
	case token == nil:
		return
	case custom || want == "":
		inner = anyType
	case got != want:
		w.mistyped(path, fmt.Sprintf("must be %s, not %s", want, got))
		inner = anyType
	}
	switch got {
	case anObject:
		w.object(inner, path)
	case aList:
		for i := 0; w.tokens.More(); i++ {
			w.value(element(inner), path.Index(i))
		}
		w.next()
	}
	if custom || got == aNumber && want == aNumber {
		text := bytes.TrimLeft(w.raw[start:w.tokens.InputOffset()], ":, \t\r\n")
		if err := json.Unmarshal(text, reflect.New(t).Interface()); err != nil && custom {
			w.mistyped(path, err.Error())
		} else if err != nil {
			w.mistyped(path, fmt.Sprintf("%s does not fit the type %s", text, t.Kind()))
		}
	}
}

func (w *walker) object(t reflect.Type, path *field.Path) {
	var fields map[string]reflect.Type
	if t.Kind() == reflect.Struct {
		fields = fieldsOf(t)
	}
	seen := map[string]bool{}
	for w.tokens.More() {
		key, _ := w.next().(string)
		name, child, at := key, element(t), path.Child(key)
		if t.Kind() == reflect.Map {
			at = path.Key(key)
		}
		if fields != nil {
			name = w.fieldName(fields, key)
			child = fields[name]
			if child == nil {
				w.errs = append(w.errs, Unknown(path, key, slices.Sorted(maps.Keys(fields))))
				child = anyType
			}
		}
		if seen[name] {
			w.errs = append(w.errs, field.Duplicate(at, key))
		}
		seen[name] = true
		w.value(child, at)
	}
	w.next()
}

func (w *walker) fieldName(fields map[string]reflect.Type, key string) string {
	if w.IgnoreCase && fields[key] == nil {
		for name := range fields {
			if strings.EqualFold(name, key) {
				return name
			}
		}
	}
	return key
}

// fieldsOf returns a struct's fields by their JSON names, with those of embedded structs.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields, own := map[string]reflect.Type{}, map[string]reflect.Type{}
	for i := range t.NumField() {
		f := t.Field(i)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		embedded := f.Type
		if embedded.Kind() == reflect.Pointer {
			embedded = embedded.Elem()
		}
		switch {
		case name == "" && f.Anonymous && embedded.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(embedded))
		case name == "-" || !f.IsExported():
		case name == "":
			own[f.Name] = f.Type
		default:
			own[name] = f.Type
		}
	}
	maps.Copy(fields, own)
	return fields
}

func element(t reflect.Type) reflect.Type {
	if kind := t.Kind(); kind == reflect.Map || kind == reflect.Slice || kind == reflect.Array {
		return t.Elem()
	}
	return anyType
}

// The shapes of JSON values, as messages name them.
const (
	anObject = "an object"
	aList    = "a list"
	aString  = "a string"
	aNumber  = "a number"
	aBoolean = "a boolean"
)

func shapeOfToken(token json.Token) string {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return anObject
		}
		return aList
	case string:
		return aString
	case bool:
		return aBoolean
	}
	return aNumber
}

// shapeOfType is empty for a type that takes several shapes.
func shapeOfType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Interface:
		return ""
	case reflect.Struct, reflect.Map:
		return anObject
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return "" // base64, or a list
		}
		return aList
	case reflect.String:
		return aString
	case reflect.Bool:
		return aBoolean
	}
	return aNumber
}
