package jsonpatch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxPadding bounds the nulls put before an index of a list that add creates.
// Kubernetes refuses nulls in its lists, so real patches need next to none.
const maxPadding = 1024

var (
	errNoParent = errors.New("doc is missing path")
	errNoKey    = errors.New("doc is missing key")
	errIndex    = errors.New("invalid index referenced")
	errDepth    = fmt.Errorf("the result would be nested more than %d deep", value.DefaultMaxDepth)
)

// Apply returns the patched document. All that it writes counts against the budget
// of s.
//
// It copies only the containers along each path. The tests compare its results
// with evanphx/json-patch. That library is not used here because it encodes and
// parses the whole object for each element of a loop, cannot create parents with
// escaped names, and pads lists without limit.
func (p Patch) Apply(s *scope.Scope, doc value.Value) (_ value.Value, err error) {
	for i := range p {
		if err := s.Step(); err != nil {
			return value.Value{}, err
		}
		doc, err = p[i].apply(s, doc)
		if err != nil {
			return value.Value{}, err
		}
	}
	return doc, nil
}

func (o *operation) apply(s *scope.Scope, doc value.Value) (value.Value, error) {
	v := o.value
	switch o.op {
	case "test":
		return doc, o.test(doc)
	case "remove":
		patched, err := edit(doc, o.path.keys, remove)
		if errors.Is(err, errNoParent) || errors.Is(err, errNoKey) {
			return doc, nil
		}
		return patched, o.failure(o.path, err)
	case "move", "copy":
		var err error
		v, err = find(doc, o.from.keys)
		if err == nil && o.op == "move" {
			doc, err = edit(doc, o.from.keys, remove)
		}
		if err != nil {
			return doc, o.failure(o.from, err)
		}
	}
	doc, err := o.write(s, doc, v)
	return doc, o.failure(o.path, err)
}

func (o *operation) test(doc value.Value) error {
	found, err := find(doc, o.path.keys)
	if errors.Is(err, errNoParent) {
		return o.failure(o.path, err)
	}
	if !value.Equal(found, o.value) {
		return fmt.Errorf("testing value %s failed: test failed", o.path.text)
	}
	return nil
}

// charge takes the size of v out of the budget. It returns an error if v is too
// large, or would be nested too deeply, to be written.
func (o *operation) charge(s *scope.Scope, v value.Value) error {
	if err := s.Spend(v.Size(s.Remaining())); err != nil {
		return err
	}
	if deeperThan(v, value.DefaultMaxDepth-len(o.path.keys)) {
		return errDepth
	}
	return nil
}

// write puts v at the operation's path.
func (o *operation) write(s *scope.Scope, doc, v value.Value) (value.Value, error) {
	if err := o.charge(s, v); err != nil {
		return doc, err
	}
	if o.op == "add" {
		return add(s, doc, o.path.keys, v)
	}
	return edit(doc, o.path.keys, func(parent value.Value, key string) (value.Value, error) {
		if o.op != "replace" {
			return insert(parent, key, v)
		}
		if _, found := child(parent, key); !found {
			return parent, errNoKey
		}
		return withChild(parent, key, v), nil
	})
}

func (o *operation) failure(at pointer, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNoParent), errors.Is(err, errNoKey):
		return fmt.Errorf("%s operation does not apply: %w: %s: missing value", o.op, err, at.text)
	default:
		return fmt.Errorf("%s operation does not apply: %s: %w", o.op, at.text, err)
	}
}

// add inserts v at a path, and creates the parents that are missing or null.
func add(s *scope.Scope, parent value.Value, keys []string, v value.Value) (_ value.Value, err error) {
	key := keys[0]
	if parent.IsNull() {
		if parent, err = containerFor(s, key); err != nil {
			return parent, err
		}
	}
	if !parent.Kind().IsContainer() {
		return parent, errNoParent
	}
	if len(keys) == 1 {
		return insert(parent, key, v)
	}
	next, found := child(parent, key)
	if next, err = add(s, next, keys[1:], v); err != nil {
		return parent, err
	}
	if !found {
		return insert(parent, key, next)
	}
	return withChild(parent, key, next), nil
}

// containerFor returns a new parent into which key can be inserted.
func containerFor(s *scope.Scope, key string) (value.Value, error) {
	padding, err := strconv.Atoi(key)
	switch {
	case key == "-" || err == nil && padding <= 0:
		return value.Array(), nil
	case err != nil:
		return value.Object(), nil
	case padding > maxPadding:
		return value.Value{}, fmt.Errorf("an index in a new list is limited to %d", maxPadding)
	}
	return value.Array(make([]value.Value, padding)...), s.Spend(padding * len("null,"))
}

// edit returns a copy of parent in which the container that holds the last of the
// keys is replaced by the result of change.
func edit(parent value.Value, keys []string, change func(parent value.Value, key string) (value.Value, error)) (value.Value, error) {
	if !parent.Kind().IsContainer() {
		return parent, errNoParent
	}
	if len(keys) == 1 {
		return change(parent, keys[0])
	}
	next, _ := child(parent, keys[0])
	next, err := edit(next, keys[1:], change)
	if err != nil {
		return parent, err
	}
	return withChild(parent, keys[0], next), nil
}

func find(v value.Value, keys []string) (value.Value, error) {
	found := false
	for _, key := range keys {
		if !v.Kind().IsContainer() {
			return value.Value{}, errNoParent
		}
		v, found = child(v, key)
	}
	if !found {
		return v, errNoKey
	}
	return v, nil
}

func insert(parent value.Value, key string, v value.Value) (value.Value, error) {
	if parent.Kind() == value.KindObject {
		return parent.With(key, v), nil
	}
	items := parent.Items()
	i, valid := index(key, len(items)+1)
	if key == "-" {
		i, valid = len(items), true
	}
	if !valid {
		return parent, errIndex
	}
	return value.Array(slices.Concat(items[:i], []value.Value{v}, items[i:])...), nil
}

func remove(parent value.Value, key string) (value.Value, error) {
	if parent.Kind() == value.KindObject {
		return parent.Without(key), nil
	}
	if _, err := strconv.Atoi(key); err != nil {
		return parent, errIndex
	}
	items := parent.Items()
	i, valid := index(key, len(items))
	if !valid {
		return parent, errNoKey
	}
	return value.Array(slices.Concat(items[:i], items[i+1:])...), nil
}

func child(parent value.Value, key string) (value.Value, bool) {
	if parent.Kind() == value.KindObject {
		return parent.Get(key)
	}
	if i, valid := index(key, len(parent.Items())); valid {
		return parent.Items()[i], true
	}
	return value.Value{}, false
}

// withChild replaces a child that exists.
func withChild(parent value.Value, key string, v value.Value) value.Value {
	if parent.Kind() == value.KindObject {
		return parent.With(key, v)
	}
	items := slices.Clone(parent.Items())
	i, _ := index(key, len(items))
	items[i] = v
	return value.Array(items...)
}

// index parses key as a position in a list of n items. A negative position counts
// from the end.
func index(key string, n int) (i int, valid bool) {
	i, err := strconv.Atoi(key)
	if i < 0 {
		i += n
	}
	return i, err == nil && 0 <= i && i < n
}

func deeperThan(v value.Value, levels int) bool {
	return v.Kind().IsContainer() && levels <= 0 ||
		slices.ContainsFunc(v.Items(), func(item value.Value) bool { return deeperThan(item, levels-1) }) ||
		slices.ContainsFunc(v.Members(), func(m value.Member) bool { return deeperThan(m.Value, levels-1) })
}
