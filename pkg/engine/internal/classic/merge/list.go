package merge

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// identity is the merge key of a list entry.
type identity struct {
	first, second string
	hasSecond     bool
}

func (s *schema) identify(entry value.Value) (id identity, ok bool) {
	first := entry
	if !s.set {
		first = entry.At(s.key)
	}
	if first.IsNull() || first.Kind().IsContainer() {
		return id, false
	}
	id.first = first.Text()
	if s.secondKey == "" {
		return id, true
	}
	if second := entry.At(s.secondKey); !second.IsNull() {
		id.second, id.hasSecond = second.Text(), true
	}
	return id, true
}

// listPatch is the patch for a keyed list. Entries with one identity share a
// slot, which is their position in the result.
type listPatch struct {
	directive directive
	entries   []listEntry
	slots     map[identity]int
}

type listEntry struct {
	patch value.Value
	id    identity
	slot  int
}

func readListPatch(items []value.Value, s *schema) (listPatch, *patchError) {
	p := listPatch{entries: make([]listEntry, 0, len(items)), slots: make(map[identity]int, len(items))}
	for _, item := range items {
		if members := item.Members(); len(members) == 1 && members[0].Key == directiveKey {
			d, fault := directiveOf(item)
			if fault != nil {
				return p, fault
			}
			p.directive = max(p.directive, d)
			continue
		}
		id, ok := s.identify(item)
		if !ok && s.set {
			return p, failf("a list entry is not a string")
		}
		if !ok {
			return p, failf("a list entry lacks the merge key %q", s.key)
		}
		slot, seen := p.slots[id]
		if !seen {
			slot = len(p.slots)
			p.slots[id] = slot
		}
		p.entries = append(p.entries, listEntry{patch: item, id: id, slot: slot})
	}
	return p, nil
}

// slotOf spares the hash for a patch of one entry, which a foreach applies to
// the whole list once for each element.
func (p *listPatch) slotOf(id identity) (slot int, touched bool) {
	if len(p.entries) == 1 {
		return 0, id == p.entries[0].id
	}
	slot, touched = p.slots[id]
	return slot, touched
}

// mergeList puts the patch's entries first, each merged with its counterpart,
// and then the untouched elements.
func mergeList(patch, current value.Value, s *schema) (value.Value, *patchError) {
	p, fault := readListPatch(patch.Items(), s)
	switch {
	case fault != nil:
		return current, fault
	case p.directive == directiveDelete:
		return value.Value{}, nil
	case p.directive == directiveReplace:
		current = value.Array()
	}

	elements := current.Items()
	merged := make([]value.Value, len(p.slots), len(p.slots)+len(elements))
	// With a two-part key, an entry is left out if the list has its first part
	// and only one of the two gives the second.
	ambiguous := map[identity]bool{}
	for _, element := range elements {
		id, ok := s.identify(element)
		if slot, touched := p.slotOf(id); ok && touched {
			merged[slot] = element // of duplicates the last, which is the one in effect
		} else {
			merged = append(merged, element)
		}
		if ok && s.secondKey != "" {
			ambiguous[identity{first: id.first, hasSecond: !id.hasSecond}] = true
		}
	}
	for _, e := range p.entries {
		if merged[e.slot].IsNull() && ambiguous[identity{first: e.id.first, hasSecond: e.id.hasSecond}] {
			continue
		}
		if merged[e.slot], fault = mergeEntry(e.patch, merged[e.slot], s); fault != nil {
			return current, fault.under(e.id.first)
		}
	}

	front := slices.DeleteFunc(merged[:len(p.slots)], value.Value.IsNull)
	merged = append(front, merged[len(p.slots):]...)
	if slices.EqualFunc(merged, elements, value.Equal) {
		return current, nil
	}
	return value.Array(merged...), nil
}

func mergeEntry(patch, element value.Value, s *schema) (value.Value, *patchError) {
	// Kustomize, and so Kyverno, leaves alone an element that it is told to replace.
	if !element.IsNull() && patch.At(directiveKey).Str() == "replace" {
		return element, nil
	}
	return mergeValue(patch, element, s)
}

// positionKey marks an entry that a template made for one element of a list without
// a merge key. Its value is the element's position. No Kubernetes field has this name.
const positionKey = "\x00position"

func hasPosition(entry value.Value) bool { return !entry.At(positionKey).IsNull() }

// mergeByPosition patches elements of a list without a merge key where they are,
// and keeps the others. A plain entry beside them is appended, unless the list has it.
func mergeByPosition(patch, current value.Value) (value.Value, *patchError) {
	merged := slices.Clone(current.Items())
	for _, entry := range patch.Items() {
		position, marked := entry.At(positionKey).Int()
		if !marked || position < 0 || position >= int64(len(current.Items())) {
			plain, fault := mergeValue(entry, value.Value{}, nil)
			if fault != nil {
				return current, fault
			}
			if marked {
				plain = plain.Without(positionKey)
			}
			if !slices.ContainsFunc(merged, func(element value.Value) bool { return value.Equal(element, plain) }) {
				merged = append(merged, plain)
			}
			continue
		}
		var fault *patchError
		if merged[position], fault = mergeValue(entry.Without(positionKey), merged[position], nil); fault != nil {
			return current, fault.under(entry.At("name").Text())
		}
	}
	return value.Array(slices.DeleteFunc(merged, value.Value.IsNull)...), nil
}
