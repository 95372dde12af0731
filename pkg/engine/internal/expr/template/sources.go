package template

import "sluice.dev/sluice/pkg/engine/internal/expr/jmespath"

// Sources returns the places from which the template's value may be taken.
func (t *Template) Sources(flow jmespath.Flow) jmespath.Sources {
	if t == nil {
		return nil
	}
	return t.root.sources(flow)
}

// QuerySources is Sources for a template that gives the text of an expression. It
// returns the sources of what that expression gives for an input.
func (t *Template) QuerySources(flow jmespath.Flow, input jmespath.Sources) jmespath.Sources {
	query, _ := t.root.dynamic.(text)
	if v, whole := t.root.dynamic.(*variable); whole {
		query = text{{variable: v}}
	}
	return query.querySources(flow, input)
}

func (n *node) sources(flow jmespath.Flow) (all jmespath.Sources) {
	switch dynamic := n.dynamic.(type) {
	case *variable:
		return dynamic.sources(flow)
	case text:
		return dynamic.inserted(flow)
	case array:
		for i := range dynamic {
			all = all.Union(dynamic[i].sources(flow))
		}
	case *object:
		for i := range dynamic.members {
			m := &dynamic.members[i]
			key := m.written
			if m.key.dynamic != nil {
				key = jmespath.AnyField
			}
			all = all.Union(m.key.sources(flow))
			all = all.Union(m.value.sources(flow).Under(key))
		}
	}
	return all
}

func (v *variable) sources(flow jmespath.Flow) jmespath.Sources {
	switch {
	case v.nested != nil:
		return v.nested.querySources(flow, jmespath.Root())
	case v.current.compiled == nil:
		return nil // {{ @ }} names no field.
	default:
		return flow.Sources(v.current.compiled, jmespath.Root())
	}
}

// inserted returns the sources of the variables in t.
func (t text) inserted(flow jmespath.Flow) (all jmespath.Sources) {
	for _, p := range t {
		if p.variable != nil {
			all = all.Union(p.variable.sources(flow))
		}
	}
	return all
}

// querySources follows an input through the expression that t gives. If that cannot be
// parsed ahead of a request, its result may be any part of its input or of its text.
func (t text) querySources(flow jmespath.Flow, input jmespath.Sources) jmespath.Sources {
	inserted := t.inserted(flow)
	sample, err := t.sample()
	if err != nil {
		return input.Union(inserted)
	}
	flow.Inserted = inserted
	return flow.Sources(sample, input)
}
