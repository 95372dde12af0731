package jmespath

import (
	"errors"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// What an array's item and an object's member are charged to the budget.
const (
	itemBytes   = 24
	memberBytes = 40
)

// compileSteps compiles a.b[0].c. Each run of fields becomes one node.
func compileSteps(steps []syntax, in input) (_ node, err error) {
	var first node
	keys, rest := leadingKeys(steps)
	switch {
	case len(steps) == 0 && in == onVariables:
		return func(s *scope.Scope, _ value.Value) (value.Value, error) { return s.Root(), nil }, nil
	case len(steps) == 0:
		return func(_ *scope.Scope, current value.Value) (value.Value, error) { return current, nil }, nil
	case len(keys) == 0:
		first, err = compile(rest[0], in)
		rest = rest[1:]
	case in == onVariables:
		first = variable(newPath(keys))
	default:
		first = newPath(keys).follow
	}
	if err != nil || len(rest) == 0 {
		return first, err
	}
	then, err := compileSteps(rest, onData)
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		v, err := first(s, current)
		if err != nil {
			return null, err
		}
		return then(s, v)
	}, err
}

// fieldPath is a run of keys, as in a.b.c. Each is stored as the error to return
// if it is missing, so that a miss allocates nothing.
type fieldPath []missingKeyError

func newPath(keys []string) fieldPath {
	path := make(fieldPath, len(keys))
	for i, key := range keys {
		path[i].key = key
	}
	return path
}

func (p fieldPath) follow(_ *scope.Scope, v value.Value) (value.Value, error) {
	for i := range p {
		if v.Kind() != value.KindObject {
			return null, nil
		}
		var found bool
		v, found = v.Get(p[i].key)
		if !found {
			return null, &p[i]
		}
	}
	return v, nil
}

func variable(path fieldPath) node {
	first, rest := &path[0], path[1:]
	return func(s *scope.Scope, _ value.Value) (value.Value, error) {
		v, found, err := s.Lookup(first.key)
		if err != nil {
			return null, err
		}
		if !found {
			return null, first
		}
		return rest.follow(s, v)
	}
}

func index(i int) node {
	return func(_ *scope.Scope, current value.Value) (value.Value, error) {
		items, at := current.Items(), i
		if at < 0 {
			at += len(items)
		}
		if at < 0 || at >= len(items) {
			return null, nil
		}
		return items[at], nil
	}
}

func slice(bounds []*int) node {
	step := 1
	if bounds[2] != nil {
		step = *bounds[2]
	}
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		if current.Kind() != value.KindArray {
			return null, nil
		}
		if step == 0 {
			return null, errors.New("the step of a slice cannot be 0")
		}
		items := current.Items()
		first, end := 0, len(items)
		if step < 0 {
			first, end = len(items)-1, -1
		}
		bound := func(given *int, otherwise int) int {
			if given == nil {
				return otherwise
			}
			at := *given
			if at < 0 {
				at += len(items)
			}
			return min(max(at, min(first, end)), max(first, end))
		}
		start, stop := bound(bounds[0], first), bound(bounds[1], end)
		if start == stop || (start < stop) != (step > 0) {
			return value.Array(), nil
		}
		count := (stop-start-max(-1, min(step, 1)))/step + 1
		return buildArray(s, count, func(i int) value.Value { return items[start+i*step] })
	}
}

// buildArray charges for an array of count items, and fills it.
func buildArray(s *scope.Scope, count int, item func(i int) value.Value) (value.Value, error) {
	if err := s.Spend(count * itemBytes); err != nil {
		return null, err
	}
	items := make([]value.Value, count)
	for i := range items {
		items[i] = item(i)
	}
	return value.Array(items...), nil
}

// selection is the members of [a, b] or {x: a, y: b}.
type selection struct {
	members []node
	in      input
	// repeats is set if the members may share data, as in [@, @]. Such a result
	// takes little memory but is twice as long as JSON, so its length is charged to
	// the budget.
	repeats bool
}

func compileSelection(tree syntax, in input) (*selection, error) {
	members, err := compileAll(tree.Children, in)
	if err != nil {
		return nil, err
	}
	paths := stepReads(tree)
	slices.SortFunc(paths, slices.Compare)
	sel := &selection{members: members, in: in}
	for i := 1; i < len(paths); i++ {
		sel.repeats = sel.repeats || hasPrefix(paths[i], paths[i-1])
	}
	return sel, nil
}

// skips reports whether the selection is applied to null, which makes its result
// null.
func (sel *selection) skips(current value.Value) bool { return sel.in == onData && current.IsNull() }

func (sel *selection) appendTo(items []value.Value, s *scope.Scope, current value.Value) ([]value.Value, error) {
	for _, member := range sel.members {
		v, err := member.lenient(s, current)
		if err != nil {
			return nil, err
		}
		cost := itemBytes
		if sel.repeats {
			cost += v.Size(s.Remaining())
		}
		if err := s.Spend(cost); err != nil {
			return nil, err
		}
		items = append(items, v)
	}
	return items, nil
}

func compileList(tree syntax, in input) (node, error) {
	sel, err := compileSelection(tree, in)
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		if sel.skips(current) {
			return null, nil
		}
		items, err := sel.appendTo(make([]value.Value, 0, len(sel.members)), s, current)
		if err != nil {
			return null, err
		}
		return value.Array(items...), nil
	}, err
}

func compileHash(tree syntax, in input) (node, error) {
	sel, err := compileSelection(tree, in)
	return func(s *scope.Scope, current value.Value) (value.Value, error) {
		if sel.skips(current) {
			return null, nil
		}
		items, err := sel.appendTo(make([]value.Value, 0, stackItems), s, current)
		if err != nil {
			return null, err
		}
		members := make([]value.Member, len(items))
		for i, item := range items {
			members[i] = value.Member{Key: name(tree.Children[i]), Value: item}
		}
		return value.Object(members...), nil
	}, err
}
