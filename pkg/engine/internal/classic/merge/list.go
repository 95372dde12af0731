package merge

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// mergeKey identifies an entry of a list.
type mergeKey = draft.Key

func (s *schema) mergeKeyOf(entry value.Value) (id mergeKey, ok bool) {
	first := entry
	if !s.set {
		first = entry.At(s.key)
	}
	if first.IsNull() || first.Kind().IsContainer() {
		return id, false
	}
	id.First = first.Text()
	if s.secondKey == "" {
		return id, true
	}
	id.Second = s.secondDefault
	if second := entry.At(s.secondKey); !second.IsNull() {
		id.Second = second.Text()
	}
	return id, true
}

// completesKeys reports whether the merge key has a second part without a default.
func (s *schema) completesKeys() bool { return s.secondKey != "" && s.secondDefault == "" }

// completeKeys gives a patch's entries the second part of their merge key, where that
// has no default. An entry without it stands for each element that has its first part.
func (s *schema) completeKeys(entries, elements []value.Value) []value.Value {
	if !s.completesKeys() {
		return entries
	}
	var completed []value.Value
	for _, entry := range entries {
		before := len(completed)
		if id, ok := s.mergeKeyOf(entry); ok && id.Second == "" {
			for _, element := range elements {
				if other, _ := s.mergeKeyOf(element); other.First == id.First && other.Second != "" {
					completed = append(completed, entry.With(s.secondKey, element.At(s.secondKey)))
				}
			}
		}
		if len(completed) == before {
			completed = append(completed, entry)
		}
	}
	return completed
}

// listPatch is the patch for a keyed list. Entries with one merge key share a
// slot, which is their position in the result.
type listPatch struct {
	directive directive
	entries   []listEntry
	slots     map[mergeKey]int
}

type listEntry struct {
	patch value.Value
	id    mergeKey
	slot  int
}

func readListPatch(items []value.Value, s *schema) (listPatch, *patchError) {
	p := listPatch{entries: make([]listEntry, 0, len(items)), slots: make(map[mergeKey]int, len(items))}
	for _, item := range items {
		if members := item.Members(); len(members) == 1 && members[0].Key == directiveKey {
			d, fault := directiveOf(item)
			if fault != nil {
				return p, fault
			}
			p.directive = max(p.directive, d)
			continue
		}
		id, ok := s.mergeKeyOf(item)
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

// mergeList puts the patch's entries first, each merged with its counterpart,
// and then the untouched elements.
func mergeList(patch, current value.Value, s *schema) (value.Value, *patchError) {
	p, fault := readListPatch(s.completeKeys(patch.Items(), current.Items()), s)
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
	for _, element := range elements {
		id, ok := s.mergeKeyOf(element)
		if slot, touched := p.slots[id]; ok && touched {
			merged[slot] = element // of duplicates the last, which is the one in effect
		} else {
			merged = append(merged, element)
		}
	}
	for _, e := range p.entries {
		merged[e.slot], fault = mergeEntry(e.patch, merged[e.slot], s)
		if fault != nil {
			return current, fault.under(e.id.First)
		}
	}

	front := slices.DeleteFunc(merged[:len(p.slots)], value.Value.IsNull)
	merged = append(front, merged[len(p.slots):]...)
	if slices.EqualFunc(merged, elements, value.Equal) {
		return current, nil
	}
	return value.Array(merged...), nil
}

// replaces reports whether an entry asks to replace its element. Kustomize, and so
// Kyverno, then leaves the element alone.
func replaces(entry value.Value) bool { return entry.At(directiveKey).Str() == "replace" }

func mergeEntry(patch, element value.Value, s *schema) (value.Value, *patchError) {
	if !element.IsNull() && replaces(patch) {
		return element, nil
	}
	return mergeValue(patch, element, s)
}

// positionKey marks a patch entry that was resolved for one element of a list
// without a merge key. Its value is the element's index. No Kubernetes field has
// this name.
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
		merged[position], fault = mergeValue(entry.Without(positionKey), merged[position], nil)
		if fault != nil {
			return current, fault.under(entry.At("name").Text())
		}
	}
	return value.Array(slices.DeleteFunc(merged, value.Value.IsNull)...), nil
}
