package globalcontext

import (
	"fmt"
	"sync"
)

// budget bounds the memory of all entries, with their projections. Without it, entries
// that load too much would have every replica killed as it starts.
type budget struct {
	max int64

	// mu guards what follows, and the fields of every share.
	mu     sync.Mutex
	shares map[*share]struct{}
}

// share is what one entry holds of a budget.
type share struct {
	budget *budget
	// evict tells the entry to drop its data. It must not block.
	evict func(cause error)

	// stored is the size of the entry's data and projections, and arriving that of what has
	// been read since. They are not added up, because a new list or reply replaces the data.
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

// forgetArrivals stops counting a list that broke off, or a reply that is of no use.
func (s *share) forgetArrivals() { s.change(func() { s.arriving = 0 }) }

// arrive counts an object, or a part of a reply, that has been read.
func (s *share) arrive(bytes int64) { s.change(func() { s.arriving += bytes }) }

// grow counts data that is still being prepared, and has this size so far.
func (s *share) grow(bytes int64) { s.change(func() { s.stored = max(s.stored, bytes) }) }

// store sets the size of the entry's data and projections.
func (s *share) store(bytes int64) {
	s.change(func() { s.stored, s.arriving, s.inUse = bytes, 0, true })
}

// empty says that the entry has dropped its data.
func (s *share) empty() { s.change(func() { s.stored, s.arriving, s.inUse = 0, 0, false }) }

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
		victim.evict(fmt.Errorf("its data and projections do not fit in the %d MiB that all GlobalContextEntries share, of which others hold %d MiB; "+
			"narrow what it reads, remove projections, or raise Sluice's memory limit", b.max>>20, b.total()>>20))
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
