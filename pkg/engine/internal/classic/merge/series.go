package merge

import (
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Series applies the patches of one foreach to an object, which nothing else changes
// meanwhile. A patch with an anchor such as (name): "*" reads a whole list, and is often the
// same for every element. Once it has changed nothing, its repeats are passed over.
type Series struct {
	last value.Value
	// unchanged is set if the last patch is known to have changed nothing.
	unchanged bool
}

// Apply has the result of [Patch.ApplyTo].
func (s *Series) Apply(p *Patch, object *draft.Node) error {
	// Finding out whether an object has changed costs about as much as reading its lists.
	if !p.root.readsWholeList() || !value.Equal(p.written, s.last) {
		*s = Series{last: p.written}
		return p.ApplyTo(object)
	}
	if s.unchanged {
		return nil
	}
	before := object.Value()
	if err := p.ApplyTo(object); err != nil {
		return err
	}
	s.unchanged = value.Equal(before, object.Value())
	return nil
}

// readsWholeList reports whether n's anchors read every element of a list that is in no other list.
func (n *node) readsWholeList() bool {
	for i := range n.fields {
		if n.fields[i].value.readsWholeList() {
			return true
		}
	}
	for i := range n.entries {
		if n.entries[i].matchesAnyName() {
			return true
		}
	}
	return false
}
