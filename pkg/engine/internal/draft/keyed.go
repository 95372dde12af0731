package draft

import (
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Key identifies an item of a list, such as a container by its name. Some keys
// have two parts, such as a port's number and protocol.
type Key struct{ First, Second string }

// KeyedList is an array whose items are found and moved by key, in constant time.
// An item that is null counts as absent, and no change may alter an item's key.
type KeyedList struct {
	original []Node
	byKey    map[Key]*Node
	// moves are the items that were moved to the front, the latest last.
	moves []*Node
}

// ByKey indexes an array. It returns nil if an item lacks a key or shares one.
//
// An index costs more than one copy of the array, and lasts only until the array is read
// whole. So ByKey also returns nil unless the array has just been Set, which shows that
// it is being changed repeatedly.
func (n *Node) ByKey(keyOf func(item value.Value) (Key, bool)) *KeyedList {
	if n.keyed != nil || !n.unread {
		return n.keyed
	}
	items := n.Value().Items()
	list := &KeyedList{original: make([]Node, len(items)), byKey: make(map[Key]*Node, len(items))}
	for i, item := range items {
		key, ok := keyOf(item)
		if !ok || list.byKey[key] != nil {
			return nil
		}
		list.original[i].value = item
		list.byKey[key] = &list.original[i]
	}
	n.keyed = list
	return list
}

// Item returns the item with a key, which is null if there is none. Such an item
// becomes part of the list when it is set and moved to the front.
func (l *KeyedList) Item(key Key) *Node {
	if l.byKey[key] == nil {
		l.byKey[key] = new(Node)
	}
	return l.byKey[key]
}

// MoveToFront makes an item the first.
func (l *KeyedList) MoveToFront(key Key) { l.moves = append(l.moves, l.Item(key)) }

func (l *KeyedList) items() []value.Value {
	items := make([]value.Value, 0, len(l.byKey))
	place := func(item *Node) {
		if !item.placed && item.Kind() != value.KindNull {
			items = append(items, item.Value())
		}
		item.placed = true
	}
	for _, item := range slices.Backward(l.moves) {
		place(item)
	}
	for i := range l.original {
		place(&l.original[i])
	}
	return items
}
