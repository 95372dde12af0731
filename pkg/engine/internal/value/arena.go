package value

import "sync"

// Arena is reusable room for the objects and arrays of one document, which are
// otherwise two fifths of a review's garbage. It holds two typical Pods, and what
// does not fit is allocated as usual. Strings are never in it.
type Arena struct {
	members [512]Member
	items   [128]Value

	usedMembers, usedItems int
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// ParseInArena is ParseDepth, for a document whose end of use is known. It also
// bounds the number of values.
func ParseInArena(text string, maxDepth, maxValues int) (Value, *Arena, error) {
	a, p := arenas.Get().(*Arena), parsers.Get().(*parser)
	defer p.release()
	p.memberSlab, p.itemSlab = a.members[:], a.items[:]
	v, err := p.document(text, maxDepth, maxValues)
	a.usedMembers, a.usedItems = used(a.members[:], p.memberSlab), used(a.items[:], p.itemSlab)
	return v, a, err
}

// used returns how much of room was taken, given the parser's last slab.
func used[T Member | Value](room, slab []T) int {
	if n := len(slab); n > 0 && &slab[n-1] == &room[len(room)-1] {
		return len(room) - n
	}
	return len(room)
}

// Release ends the life of the document, and of all values that share a subtree
// with it. It is optional, and may be called once.
func (a *Arena) Release() {
	clear(a.members[:a.usedMembers])
	clear(a.items[:a.usedItems])
	arenas.Put(a)
}
