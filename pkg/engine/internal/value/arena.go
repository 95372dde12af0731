package value

import "sync"

// Arena is reusable memory for the objects and arrays of one parsed document.
// Without it they make up two fifths of the garbage of an admission review. It is
// large enough for two typical Pods, and whatever does not fit is allocated as
// usual. Strings are never stored in it.
type Arena struct {
	members [512]Member
	items   [128]Value

	usedMembers, usedItems int
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// ParseInArena is like ParseDepth, but builds the document in a pooled Arena and
// also limits the number of values. Use it when the caller knows when the document
// is no longer needed, and can call Release then.
func ParseInArena(text string, maxDepth, maxValues int) (Value, *Arena, error) {
	a := arenas.Get().(*Arena)
	p := parsers.Get().(*parser)
	defer p.release()
	p.memberSlab, p.itemSlab = a.members[:], a.items[:]
	v, err := p.document(text, maxDepth, maxValues)
	a.usedMembers = slotsUsed(a.members[:], p.memberSlab)
	a.usedItems = slotsUsed(a.items[:], p.itemSlab)
	return v, a, err
}

// slotsUsed returns how many slots of an arena's array the parser has filled. slab
// is the free part of the parser's current slab. If that is no longer the tail of
// room, the parser has moved on to the heap and all of room counts as used.
func slotsUsed[T Member | Value](room, slab []T) int {
	if n := len(slab); n > 0 && &slab[n-1] == &room[len(room)-1] {
		return len(room) - n
	}
	return len(room)
}

// Release returns the arena to the pool. After that, neither the document nor any
// value that shares a subtree with it may be used. Calling Release is optional,
// but it must not be called twice.
func (a *Arena) Release() {
	clear(a.members[:a.usedMembers])
	clear(a.items[:a.usedItems])
	arenas.Put(a)
}
