package jsonpatch

import (
	"errors"
	"fmt"

	"sluice.dev/sluice/pkg/engine/internal/draft"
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

// ApplyStrict patches a document as the API server's own JSON Patch
// would, and the tests compare the two. It differs from Patch.Apply in three ways:
// add creates no parents, remove fails if there is nothing to remove, and replace
// and copy treat a missing key of an object as null.
func (o Operation) ApplyStrict(s *scope.Scope, doc *draft.Node) (err error) {
	if err := s.Step(); err != nil {
		return err
	}
	step := operation{op: o.Op, value: o.Value}
	if o.Path == "" && (o.Op == "replace" || o.Op == "test") {
		return step.failure(step.path, step.applyToRoot(s, doc))
	}
	if step.path, err = parsePointer("path", o.Path); err != nil {
		return err
	}
	if o.Op == "move" || o.Op == "copy" {
		if step.from, err = parsePointer("from", o.From); err != nil {
			return err
		}
	}
	return step.applyStrict(s, doc)
}

// applyToRoot tests or replaces the whole document.
func (o *operation) applyToRoot(s *scope.Scope, doc *draft.Node) error {
	if o.op == "replace" {
		doc.Set(o.value)
		return o.charge(s, o.value)
	}
	if !value.Equal(doc.Value(), o.value) {
		return ErrTestFailed
	}
	return nil
}

func (o *operation) applyStrict(s *scope.Scope, doc *draft.Node) (err error) {
	v := o.value
	switch o.op {
	case "add", "replace":
	case "test":
		v, err = findOrNull(doc, o.path.keys)
		if err == nil && !value.Equal(v, o.value) {
			err = ErrTestFailed
		}
		return o.failure(o.path, err)
	case "remove":
		return o.failure(o.path, edit(doc, o.path.keys, removeExisting))
	case "move", "copy":
		v, err = findOrNull(doc, o.from.keys)
		if err == nil && o.op == "move" {
			err = edit(doc, o.from.keys, removeExisting)
		}
		if err != nil {
			return o.failure(o.from, err)
		}
	default:
		return fmt.Errorf("unknown op %q: must be add, remove, replace, move, copy or test", o.op)
	}
	err = o.charge(s, v)
	if err == nil {
		err = edit(doc, o.path.keys, func(parent *draft.Node, key string) error {
			if o.op != "replace" || parent.Kind() == value.KindObject {
				return insert(parent, key, v)
			}
			existing := child(parent, key)
			if existing == nil {
				return errIndex
			}
			existing.Set(v)
			return nil
		})
	}
	return o.failure(o.path, err)
}

func removeExisting(parent *draft.Node, key string) error {
	if child(parent, key) == nil {
		return errNoKey
	}
	return remove(parent, key)
}

// findOrNull is find, except that an object's missing key gives null.
func findOrNull(doc *draft.Node, keys []string) (v value.Value, _ error) {
	err := edit(doc, keys, func(parent *draft.Node, key string) error {
		if found := child(parent, key); found != nil {
			v = found.Value()
		} else if parent.Kind() != value.KindObject {
			return errNoKey
		}
		return nil
	})
	return v, err
}
