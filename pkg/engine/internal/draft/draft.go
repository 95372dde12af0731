// Package draft changes a JSON value many times over.
//
// A value.Value is immutable, so each change to it copies every container above
// the change, and a change to each of n items of a list costs n copies of the
// list. A draft copies a container once, and then changes the copy in place.
package draft

import (
	"slices"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Node is a value that is being changed. It never alters a value.Value that it was
// given or has returned. It belongs to one goroutine.
type Node struct {
	// value is out of date while the node is open, except for its kind.
	value value.Value
	// slots hold the members, sorted by key, or the items of an open node. They are nil for a closed one.
	slots []slot
	// keyed is set while the items are addressed by key.
	keyed *KeyedList
	// unread says that the node was Set, and has not been read whole since.
	unread bool
	// placed says that the node has its place in the KeyedList that is being closed.
	placed bool
}

// slot is a member or an item. It gets a node, which outdates its value, when it is first visited.
type slot struct {
	key   string
	value value.Value
	node  *Node
}

func (s *slot) visit() *Node {
	if s.node == nil {
		s.node = New(s.value)
	}
	return s.node
}

func (s *slot) current() value.Value {
	if s.node == nil {
		return s.value
	}
	return s.node.Value()
}

// New starts a draft of v.
func New(v value.Value) *Node { return &Node{value: v} }

// Kind returns the node's JSON type.
func (n *Node) Kind() value.Kind { return n.value.Kind() }

// Set replaces the node's value. The nodes below it must not be used afterwards.
func (n *Node) Set(v value.Value) { *n = Node{value: v, unread: true} }

// Value returns the value with all changes so far. The nodes below n must not be used afterwards.
func (n *Node) Value() value.Value {
	switch {
	case n.keyed != nil:
		n.value = value.Array(n.keyed.items()...)
	case n.slots == nil:
	case n.Kind() == value.KindArray:
		items := make([]value.Value, len(n.slots))
		for i := range n.slots {
			items[i] = n.slots[i].current()
		}
		n.value = value.Array(items...)
	default:
		members := make([]value.Member, len(n.slots))
		for i := range n.slots {
			members[i] = value.Member{Key: n.slots[i].key, Value: n.slots[i].current()}
		}
		n.value = value.Object(members...)
	}
	n.slots, n.keyed, n.unread = nil, nil, false
	return n.value
}

// open copies a container into slots, unless that has been done.
func (n *Node) open() {
	if n.slots != nil {
		return
	}
	current := n.Value()
	members, items := current.Members(), current.Items()
	n.slots = make([]slot, 0, len(members)+len(items)+1)
	for _, m := range members {
		n.slots = append(n.slots, slot{key: m.Key, value: m.Value})
	}
	for _, item := range items {
		n.slots = append(n.slots, slot{value: item})
	}
}

func (n *Node) search(key string) (i int, found bool) {
	n.open()
	return slices.BinarySearchFunc(n.slots, key, func(s slot, key string) int { return strings.Compare(s.key, key) })
}

// Member returns a member of an object, or nil if it has none of that key.
func (n *Node) Member(key string) *Node {
	i, found := n.search(key)
	if !found {
		return nil
	}
	return n.slots[i].visit()
}

// SetMember adds a member to an object, or replaces one.
func (n *Node) SetMember(key string, v value.Value) {
	i, found := n.search(key)
	if found {
		n.slots[i] = slot{key: key, value: v}
	} else {
		n.slots = slices.Insert(n.slots, i, slot{key: key, value: v})
	}
}

// DeleteMember removes a member from an object, if it has one of that key.
func (n *Node) DeleteMember(key string) {
	if i, found := n.search(key); found {
		n.slots = slices.Delete(n.slots, i, i+1)
	}
}

// Len counts the items of an array.
func (n *Node) Len() int {
	n.open()
	return len(n.slots)
}

// Item returns an item of an array.
func (n *Node) Item(i int) *Node {
	n.open()
	return n.slots[i].visit()
}

// InsertItem adds an item to an array, at position i.
func (n *Node) InsertItem(i int, v value.Value) {
	n.open()
	n.slots = slices.Insert(n.slots, i, slot{value: v})
}

// DeleteItem removes an item from an array.
func (n *Node) DeleteItem(i int) {
	n.open()
	n.slots = slices.Delete(n.slots, i, i+1)
}
