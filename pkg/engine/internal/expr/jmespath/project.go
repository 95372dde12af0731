package jmespath

import (
	ast "github.com/kyverno/go-jmespath"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// stackItems is how many intermediate items fit without an allocation.
const stackItems = 8

// projection applies an expression to each item of its source and keeps what
// is not null. It is all of x[*].y, x[].y, x[?c].y and x.*.y.
type projection struct {
	source node
	// list, if set, is applied to the source first. It evaluates x.[a, b][], the
	// usual way to name all containers, without building the intermediate array.
	list          *selection
	ofObject      bool
	flatten       bool
	ignoresErrors bool // any error of the source gives null, not only a missing key
	filter        node // nil keeps every item
	each          node
}

func compileProjection(tree syntax, in input) (_ node, err error) {
	left := tree.Children[0]
	p := &projection{
		ofObject: tree.NodeType == ast.ASTValueProjection,
		flatten:  left.NodeType == ast.ASTFlatten,
	}
	p.ignoresErrors = p.flatten || tree.NodeType != ast.ASTProjection
	if p.flatten {
		left = left.Children[0]
	}
	source := steps(left)
	if last := len(source) - 1; p.flatten && last > 0 && source[last].NodeType == ast.ASTMultiSelectList {
		if p.list, err = compileSelection(source[last], onData); err != nil {
			return nil, err
		}
		source = source[:last]
	}
	if p.source, err = compileSteps(source, in); err != nil {
		return nil, err
	}
	if tree.NodeType == ast.ASTFilterProjection {
		if p.filter, err = compile(tree.Children[2], onData); err != nil {
			return nil, err
		}
	}
	p.each, err = compile(tree.Children[1], onData)
	return p.apply, err
}

func (p *projection) apply(s *scope.Scope, current value.Value) (value.Value, error) {
	items, found, err := p.items(make([]value.Value, 0, stackItems), s, current)
	if err != nil && !isMissing(err) && (!p.ignoresErrors || scope.IsAbort(err)) {
		return null, err
	}
	if err != nil || !found {
		return null, nil
	}
	kept := make([]value.Value, 0, stackItems)
	for i := range items {
		group := items[i : i+1]
		if p.flatten && items[i].Kind() == value.KindArray {
			group = items[i].Items()
		}
		for _, item := range group {
			v, err := p.project(s, item)
			if err != nil && (!s.SkipsUnreadable || scope.IsAbort(err) || IsBadValue(err)) {
				return null, err
			}
			if !v.IsNull() {
				kept = append(kept, v)
			}
		}
	}
	result := make([]value.Value, len(kept))
	copy(result, kept)
	return value.Array(result...), nil
}

// items returns the items to project. If the source is not an array, they are
// appended to spare.
func (p *projection) items(spare []value.Value, s *scope.Scope, current value.Value) (_ []value.Value, found bool, _ error) {
	source, err := p.source(s, current)
	switch {
	case err != nil || source.IsNull():
		return nil, false, err
	case p.list != nil:
		items, err := p.list.appendTo(spare, s, source)
		return items, true, err
	case p.ofObject:
		for _, m := range source.Members() {
			spare = append(spare, m.Value)
		}
		return spare, source.Kind() == value.KindObject, nil
	default:
		return source.Items(), source.Kind() == value.KindArray, nil
	}
}

func (p *projection) project(s *scope.Scope, item value.Value) (value.Value, error) {
	if err := s.Step(); err != nil {
		return null, err
	}
	if p.filter != nil {
		if keep, err := p.filter.lenient(s, item); err != nil || !truthy(keep) {
			return null, err
		}
	}
	v, err := p.each.lenient(s, item)
	if err != nil || v.IsNull() {
		return null, err
	}
	return v, s.Spend(itemBytes)
}
