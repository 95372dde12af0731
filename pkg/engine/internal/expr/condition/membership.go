package condition

import (
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	anyIn    = membership{member: true}.eval
	anyNotIn = membership{member: false}.eval
	allIn    = membership{all: true, member: true}.eval
	allNotIn = membership{all: true, member: false}.eval
)

// membership asks whether any or all items of the key are, or are not, members
// of the value. A scalar key is a list of one.
type membership struct{ all, member bool }

func (m membership) eval(s *scope.Scope, key, val operand) (bool, error) {
	if key.Kind() == value.KindObject || val.Kind() == value.KindObject || val.IsNull() {
		return false, nil
	}
	items, scalar := key.Items(), key.Kind() != value.KindArray
	if scalar {
		items = []value.Value{key.Value}
	}
	members, err := val.setFor(s, len(items))
	if err != nil {
		return false, err
	}
	// A wildcard that the requester wrote, such as the verb * in a Role, overlaps
	// the entries that it matches, but also stands for much else. So it counts as a
	// member for AnyIn and AllNotIn, which ask about overlap. For AllIn and
	// AnyNotIn, which ask whether the key stays within the list, an entry must
	// match the wildcard itself.
	mustBeCovered := key.fromRequest && m.all == m.member
	for _, item := range items {
		text, err := template.Text(s, item)
		if err != nil {
			return false, err
		}
		member := members.has(text, scalar)
		if member && mustBeCovered && glob.HasWildcard(text) {
			member = members.covers(text)
		}
		if holds := member == m.member; holds != m.all {
			return holds, nil
		}
		if err := s.Step(); err != nil {
			return false, err
		}
	}
	return m.all, nil
}
