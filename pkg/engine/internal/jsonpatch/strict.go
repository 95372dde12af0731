package jsonpatch

import (
	"errors"
	"fmt"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// ErrTestFailed is the error of a test operation that finds another value.
var ErrTestFailed = errors.New("test failed")

// Operation is one step of a patch. A missing Value is null.
type Operation struct {
	Op, Path, From string
	Value          value.Value
}

// ApplyStrict returns the patched document as the API server's own JSON Patch
// would, and the tests compare the two. It differs from Patch.Apply in three ways:
// add creates no parents, remove fails if there is nothing to remove, and replace
// and copy treat a missing key of an object as null.
func (o Operation) ApplyStrict(s *scope.Scope, doc value.Value) (value.Value, error) {
	if err := s.Step(); err != nil {
		return doc, err
	}
	// The document is wrapped in an object, so that it has a parent like any other
	// value and the empty path needs no special case.
	const root = "document"
	wrapped := value.Value{}.With(root, doc)
	locate := func(name, text string) (pointer, error) {
		if text == "" && (o.Op == "replace" || o.Op == "test") {
			return pointer{keys: []string{root}}, nil
		}
		p, err := parsePointer(name, text)
		p.keys = append([]string{root}, p.keys...)
		return p, err
	}
	step := operation{op: o.Op, value: o.Value}
	var err error
	step.path, err = locate("path", o.Path)
	if err == nil && (o.Op == "move" || o.Op == "copy") {
		step.from, err = locate("from", o.From)
	}
	if err == nil {
		wrapped, err = step.applyStrict(s, wrapped)
	}
	return wrapped.At(root), err
}

func (o *operation) applyStrict(s *scope.Scope, doc value.Value) (_ value.Value, err error) {
	v := o.value
	switch o.op {
	case "add", "replace":
	case "test":
		v, err = findOrNull(doc, o.path.keys)
		if err == nil && !value.Equal(v, o.value) {
			err = ErrTestFailed
		}
		return doc, o.failure(o.path, err)
	case "remove":
		doc, err = edit(doc, o.path.keys, removeExisting)
		return doc, o.failure(o.path, err)
	case "move", "copy":
		v, err = findOrNull(doc, o.from.keys)
		if err == nil && o.op == "move" {
			doc, err = edit(doc, o.from.keys, removeExisting)
		}
		if err != nil {
			return doc, o.failure(o.from, err)
		}
	default:
		return doc, fmt.Errorf("unknown op %q: must be add, remove, replace, move, copy or test", o.op)
	}
	err = o.charge(s, v)
	if err == nil {
		doc, err = edit(doc, o.path.keys, func(parent value.Value, key string) (value.Value, error) {
			if o.op != "replace" || parent.Kind() == value.KindObject {
				return insert(parent, key, v)
			}
			if _, found := child(parent, key); !found {
				return parent, errIndex
			}
			return withChild(parent, key, v), nil
		})
	}
	return doc, o.failure(o.path, err)
}

func removeExisting(parent value.Value, key string) (value.Value, error) {
	if _, found := child(parent, key); !found {
		return parent, errNoKey
	}
	return remove(parent, key)
}

// findOrNull is find, except that an object's missing key gives null.
func findOrNull(doc value.Value, keys []string) (value.Value, error) {
	v, err := find(doc, keys)
	if errors.Is(err, errNoKey) {
		if parent, _ := find(doc, keys[:len(keys)-1]); parent.Kind() == value.KindObject {
			return v, nil
		}
	}
	return v, err
}
