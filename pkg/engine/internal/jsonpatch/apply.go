package jsonpatch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sluice.dev/sluice/pkg/engine/internal/draft"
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

// Apply patches a document, which is of no use after an error. All that it writes
// counts against the budget of s.
//
// The tests compare its results with evanphx/json-patch. That library is not used
// here because it encodes and parses the whole object for each element of a loop,
// cannot create parents with escaped names, and pads lists without limit.
func (p Patch) Apply(s *scope.Scope, doc *draft.Node) error {
	for i := range p {
		if err := s.Step(); err != nil {
			return err
		}
		if err := p[i].apply(s, doc); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) apply(s *scope.Scope, doc *draft.Node) error {
	v := o.value
	switch o.op {
	case "test":
		return o.test(doc)
	case "remove":
		err := edit(doc, o.path.keys, remove)
		if errors.Is(err, errNoParent) || errors.Is(err, errNoKey) {
			return nil
		}
		return o.failure(o.path, err)
	case "move", "copy":
		var err error
		v, err = find(doc, o.from.keys)
		if err == nil && o.op == "move" {
			err = edit(doc, o.from.keys, remove)
		}
		if err != nil {
			return o.failure(o.from, err)
		}
	}
	return o.failure(o.path, o.write(s, doc, v))
}

func (o *operation) test(doc *draft.Node) error {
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
func (o *operation) write(s *scope.Scope, doc *draft.Node, v value.Value) error {
	if err := o.charge(s, v); err != nil {
		return err
	}
	if o.op == "add" {
		return add(s, doc, o.path.keys, v)
	}
	return edit(doc, o.path.keys, func(parent *draft.Node, key string) error {
		if o.op != "replace" {
			return insert(parent, key, v)
		}
		existing := child(parent, key)
		if existing == nil {
			return errNoKey
		}
		existing.Set(v)
		return nil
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
func add(s *scope.Scope, parent *draft.Node, keys []string, v value.Value) error {
	key := keys[0]
	if parent.Kind() == value.KindNull {
		container, err := containerFor(s, key)
		if err != nil {
			return err
		}
		parent.Set(container)
	}
	if !parent.Kind().IsContainer() {
		return errNoParent
	}
	if len(keys) == 1 {
		return insert(parent, key, v)
	}
	if next := child(parent, key); next != nil {
		return add(s, next, keys[1:], v)
	}
	created := draft.New(value.Value{})
	if err := add(s, created, keys[1:], v); err != nil {
		return err
	}
	return insert(parent, key, created.Value())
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

// edit calls change with the last of the keys, and the container that it belongs in.
func edit(parent *draft.Node, keys []string, change func(parent *draft.Node, key string) error) error {
	switch {
	case parent == nil || !parent.Kind().IsContainer():
		return errNoParent
	case len(keys) == 1:
		return change(parent, keys[0])
	default:
		return edit(child(parent, keys[0]), keys[1:], change)
	}
}

func find(doc *draft.Node, keys []string) (v value.Value, _ error) {
	err := edit(doc, keys, func(parent *draft.Node, key string) error {
		found := child(parent, key)
		if found == nil {
			return errNoKey
		}
		v = found.Value()
		return nil
	})
	return v, err
}

func insert(parent *draft.Node, key string, v value.Value) error {
	if parent.Kind() == value.KindObject {
		parent.SetMember(key, v)
		return nil
	}
	i, valid := index(key, parent.Len()+1)
	if key == "-" {
		i, valid = parent.Len(), true
	}
	if !valid {
		return errIndex
	}
	parent.InsertItem(i, v)
	return nil
}

func remove(parent *draft.Node, key string) error {
	if parent.Kind() == value.KindObject {
		parent.DeleteMember(key)
		return nil
	}
	if _, err := strconv.Atoi(key); err != nil {
		return errIndex
	}
	i, valid := index(key, parent.Len())
	if !valid {
		return errNoKey
	}
	parent.DeleteItem(i)
	return nil
}

// child returns a member or an item of a container, or nil if it has none.
func child(parent *draft.Node, key string) *draft.Node {
	if parent.Kind() == value.KindObject {
		return parent.Member(key)
	}
	if i, valid := index(key, parent.Len()); valid {
		return parent.Item(i)
	}
	return nil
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
