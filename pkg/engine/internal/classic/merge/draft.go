package merge

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// ApplyTo has the result of Apply, for one of many patches to an object. If the patch
// names the list entries that it changes, its cost does not depend on the length of
// their lists. After an error the object is partly patched.
func (p *Patch) ApplyTo(object *draft.Node) error {
	schema := schemaOf(textOf(object, "apiVersion"), textOf(object, "kind"))
	plain, err := p.resolve(p.root.excerpt(object, schema), schema)
	if err != nil || plain.IsNull() {
		return err
	}
	if fault := mergeInto(plain, object, schema); fault != nil {
		return fault
	}
	if object.Kind() == value.KindNull {
		return errDeletesObject
	}
	return nil
}

func textOf(object *draft.Node, key string) string {
	if object.Kind() != value.KindObject || object.Member(key) == nil {
		return ""
	}
	return object.Member(key).Value().Str()
}

// excerpt returns at least those parts of the current value that n's anchors read.
func (n *node) excerpt(current *draft.Node, at *schema) value.Value {
	switch {
	case !n.anchored:
		return value.Value{}
	case n.kind != current.Kind():
		return current.Value()
	case n.kind == value.KindObject:
		return n.excerptOfMap(current, at)
	default:
		return n.excerptOfList(current, at)
	}
}

// excerptOfMap gives the whole of a member that two keys read. It relies on the
// last member of a key winning.
func (n *node) excerptOfMap(current *draft.Node, at *schema) value.Value {
	members := make([]value.Member, 0, len(n.fields)+len(n.conditions))
	for i := range n.fields {
		f := &n.fields[i]
		switch member := current.Member(f.name); {
		case member == nil:
		case slices.ContainsFunc(members, func(m value.Member) bool { return m.Key == f.name }):
			members = append(members, value.Member{Key: f.name, Value: member.Value()})
		default:
			members = append(members, value.Member{Key: f.name, Value: f.value.excerpt(member, at.field(f.name))})
		}
	}
	for _, c := range n.conditions {
		if member := current.Member(c.name); member != nil {
			members = append(members, value.Member{Key: c.name, Value: member.Value()})
		}
	}
	return value.Object(members...)
}

// excerptOfList leaves out the elements that no entry with anchors can match.
func (n *node) excerptOfList(current *draft.Node, at *schema) value.Value {
	if at == nil || at.key != "name" {
		return current.Value()
	}
	var names []string
	for i := range n.entries {
		switch entry := &n.entries[i]; {
		case !entry.anchored:
		case entry.matchesAnyName():
			return current.Value()
		case !slices.Contains(names, entry.onlyName):
			names = append(names, entry.onlyName)
		}
	}
	list := current.ByKey(at.mergeKeyOf)
	if list == nil {
		return current.Value()
	}
	elements := make([]value.Value, len(names))
	for i, name := range names {
		elements[i] = list.Item(mergeKey{First: name}).Value()
	}
	return value.Array(elements...)
}

// mergeInto is mergeValue for a draft. It goes down through maps and keyed lists,
// and leaves all else to mergeValue.
func mergeInto(patch value.Value, current *draft.Node, s *schema) *patchError {
	_, hasDirective := patch.Get(directiveKey)
	switch {
	case patch.Kind() != current.Kind():
	case patch.Kind() == value.KindObject && !hasDirective:
		return mergeMembersInto(patch, current, s)
	case patch.Kind() == value.KindArray && s.isKeyed() && !s.completesKeys():
		p, fault := readListPatch(patch.Items(), s)
		if fault != nil {
			return fault
		}
		if list := current.ByKey(s.mergeKeyOf); list != nil && p.directive == directiveMerge {
			return mergeEntriesInto(p.entries, list, s)
		}
	}
	merged, fault := mergeValue(patch, current.Value(), s)
	current.Set(merged)
	return fault
}

func mergeMembersInto(patch value.Value, current *draft.Node, s *schema) *patchError {
	for _, m := range patch.Members() {
		if onlyEmptyMaps(m.Value) {
			continue
		}
		member := current.Member(m.Key)
		if member == nil {
			member = draft.New(value.Value{})
		}
		wasNull := member.Kind() == value.KindNull
		if fault := mergeInto(m.Value, member, s.field(m.Key)); fault != nil {
			return fault.under(m.Key)
		}
		switch isNull := member.Kind() == value.KindNull; {
		case m.Value.IsNull(), isNull && !wasNull:
			current.DeleteMember(m.Key)
		case wasNull && !isNull:
			current.SetMember(m.Key, member.Value())
		}
	}
	return nil
}

func mergeEntriesInto(entries []listEntry, list *draft.KeyedList, s *schema) *patchError {
	for _, e := range entries {
		element := list.Item(e.id)
		if element.Kind() != value.KindNull && replaces(e.patch) {
			continue
		}
		if fault := mergeInto(e.patch, element, s); fault != nil {
			return fault.under(e.id.First)
		}
	}
	for _, e := range slices.Backward(entries) {
		list.MoveToFront(e.id)
	}
	return nil
}
