package template

import (
	"slices"

	"sluice.dev/sluice/internal/glob"
)

// HasWildcard reports whether the author wrote a * or a ? outside the template's variables.
func (t *Template) HasWildcard() bool { return t != nil && t.root.hasWildcard() }

func (n *node) hasWildcard() bool {
	switch dynamic := n.dynamic.(type) {
	case nil:
		return glob.HasWildcard(n.constant.Text())
	case text:
		return dynamic.hasWildcard()
	case array:
		return slices.ContainsFunc(dynamic, func(item node) bool { return item.hasWildcard() })
	case *object:
		return slices.ContainsFunc(dynamic.members, func(m member) bool { return m.key.hasWildcard() || m.value.hasWildcard() })
	default:
		return false
	}
}

func (t text) hasWildcard() bool {
	return slices.ContainsFunc(t, func(p part) bool { return glob.HasWildcard(p.literal) })
}
