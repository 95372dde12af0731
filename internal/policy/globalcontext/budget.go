package globalcontext

import (
	"fmt"
	"sync"
)

// budget bounds the memory of all entries that watch a resource. Without it, one entry
// that names too many objects would have every replica killed as it starts.
type budget struct {
	max int64

	// mu guards what follows, and the fields of every share.
	mu     sync.Mutex
	shares map[*share]struct{}
}

// share is what one entry holds of a budget.
type share struct {
	budget *budget
	// evict tells the entry to drop its objects. It must not block.
	evict func(cause error)

	// stored is the size of the entry's data, and arriving that of the objects that
	// have come since. They are not added up, because a new list replaces the data.
	stored, arriving int64
	// inUse says that the entry has had data, so that rules may depend on it.
	inUse bool
}

func (s *share) bytes() int64 { return max(s.stored, s.arriving) }

func newBudget(maxBytes int64) *budget {
	return &budget{max: maxBytes, shares: map[*share]struct{}{}}
}

// open returns an empty share, which the caller must close.
func (b *budget) open(evict func(cause error)) *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &share{budget: b, evict: evict}
	b.shares[s] = struct{}{}
	return s
}

// startList forgets the objects of a list that broke off.
func (s *share) startList() { s.change(func() { s.arriving = 0 }) }

// arrive counts an object that has been read.
func (s *share) arrive(bytes int64) { s.change(func() { s.arriving += bytes }) }

// store sets the size of the entry's data.
func (s *share) store(bytes int64) {
	s.change(func() { s.stored, s.arriving, s.inUse = bytes, 0, true })
}

func (s *share) close() { s.change(func() { delete(s.budget.shares, s) }) }

// change edits a share, and then evicts entries until the others fit.
func (s *share) change(edit func()) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	for b.total() > b.max {
		victim := b.victim()
		delete(b.shares, victim)
		victim.evict(fmt.Errorf("its objects do not fit in the %d MiB that all GlobalContextEntries share, of which others hold %d MiB; "+
			"narrow it to a namespace, or raise Sluice's memory limit", b.max>>20, b.total()>>20))
	}
}

func (b *budget) total() (bytes int64) {
	for s := range b.shares {
		bytes += s.bytes()
	}
	return bytes
}

// victim returns the largest share that is still loading, or else the largest of all.
func (b *budget) victim() *share {
	var victim *share
	for s := range b.shares {
		switch {
		case s.bytes() == 0:
		case victim == nil, victim.inUse && !s.inUse, victim.inUse == s.inUse && s.bytes() > victim.bytes():
			victim = s
		}
	}
	return victim
}
