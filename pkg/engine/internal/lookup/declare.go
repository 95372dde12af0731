package lookup

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/expr/declared"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
)

// declare tells the fields after a context entry, whose expressions are uses, what it holds.
func (e *entry) declare(b *build.Builder, uses []build.Use) {
	v := declared.Variable{Name: e.name, Sources: e.sources(b.Variables.Flow())}
	if source, ok := e.source.(*variable); ok {
		v.OfRequest = source.copiesRequest(b.Variables, uses)
		v.BasePath = b.Variables.Resolve(source.basePath())
	}
	// An entry named a.b, and a lookup with the name of an earlier entry, keep what was there.
	parent := b.Variables.Find(e.keys[0])
	if e.merges {
		v.Sources = v.Sources.Union(parent.Sources)
	}
	b.Variables = append(b.Variables, v)
	if len(e.keys) == 1 {
		return
	}
	members := v.Sources
	for _, key := range slices.Backward(e.keys[1:]) {
		members = members.Under(key)
	}
	members = members.Union(parent.Sources)
	b.Variables = append(b.Variables, declared.Variable{Name: parent.Name, Sources: members})
}

// sources returns the places from which the entry's value may be taken.
func (e *entry) sources(flow jmespath.Flow) jmespath.Sources {
	switch source := e.source.(type) {
	case *variable:
		return source.sources(flow)
	case *apiCall:
		return source.query.sources(flow, nil)
	case *global:
		return source.query.sources(flow, nil)
	default:
		return nil
	}
}

func (v *variable) sources(flow jmespath.Flow) jmespath.Sources {
	input := jmespath.Root()
	if v.value != nil {
		input = v.value.Sources(flow)
	}
	return v.query.sources(flow, input).Union(v.fallback.Sources(flow))
}

// basePath returns the path of the field whose value the variable gives, or nil.
func (v *variable) basePath() []string {
	switch {
	case v.query == nil:
		return v.value.BasePath()
	case v.value == nil:
		return v.query.static.BasePath()
	default:
		return nil
	}
}

// copiesRequest reports whether the variable, whose expressions are uses, is computed
// from the request alone.
func (v *variable) copiesRequest(variables declared.Variables, uses []build.Use) bool {
	if !variables.CopiesRequest(v.value) {
		return false
	}
	return !slices.ContainsFunc(uses, func(use build.Use) bool { return !variables.OnlyRequest(use.Reads) })
}

// declare tells the fields inside a loop what its variables hold. A list may mix the
// requester's items with the author's in any way. So that no wildcard of the requester
// passes, all count as the requester's if evaluating the list has read the request.
func (h *Loop) declare(b *build.Builder) {
	sources := b.Variables.Flow().Sources(h.list, jmespath.Root())
	element := declared.Variable{OfRequest: true, Sources: sources, BasePath: []string{h.element}}
	// An index holds no wildcard, so reading it does not make a value the author's.
	index := declared.Variable{OfRequest: true, BasePath: []string{h.index}}
	b.Variables = append(b.Variables, element.As("element"), element.As(h.element), index.As("elementIndex"), index.As(h.index))
}
