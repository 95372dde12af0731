package globalcontext

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// budget bounds the memory of all entries that watch a resource. Without it, one entry
// that names too many objects would have every replica killed as it starts.
type budget struct {
	max int64

	// mu guards what follows, and the fields of every share.
	mu     sync.Mutex
	shares map[*share]struct{}
	total  int64
}

// share is what one entry holds of a budget.
type share struct {
	budget *budget
	// evict tells the entry to drop its objects. It must not block.
	evict func(cause error)

	// objects holds the bytes of each object, and is nil once the share is closed.
	objects map[types.UID]int64
	bytes   int64
	inUse   bool
}

func newBudget(maxBytes int64) *budget {
	return &budget{max: maxBytes, shares: map[*share]struct{}{}}
}

// open returns an empty share, which the caller must close.
func (b *budget) open(evict func(cause error)) *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &share{budget: b, evict: evict, objects: map[types.UID]int64{}}
	b.shares[s] = struct{}{}
	return s
}

// put sets the size of an object, which is 0 for one that is gone. If the total is then
// too much, it evicts entries until the others fit.
func (s *share) put(object types.UID, bytes int64) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.objects == nil {
		return
	}
	more := bytes - s.objects[object]
	s.bytes += more
	b.total += more
	s.objects[object] = bytes
	if bytes == 0 {
		delete(s.objects, object)
	}
	for b.total > b.max {
		victim := b.victim()
		victim.evict(fmt.Errorf("its objects do not fit in the %d MiB that all GlobalContextEntries share, of which others hold %d MiB; "+
			"narrow it to a namespace, or raise Sluice's memory limit", b.max>>20, (b.total-victim.bytes)>>20))
		b.remove(victim)
	}
}

// victim returns the largest share that is still loading, or else the largest of all. A new
// entry therefore never takes the place of one that rules depend on.
func (b *budget) victim() *share {
	var victim *share
	for s := range b.shares {
		switch {
		case s.bytes == 0:
		case victim == nil, victim.inUse && !s.inUse, victim.inUse == s.inUse && s.bytes > victim.bytes:
			victim = s
		}
	}
	return victim
}

// markInUse notes that the entry has loaded, so that rules may depend on it.
func (s *share) markInUse() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.inUse = true
}

func (s *share) close() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.budget.remove(s)
}

func (b *budget) remove(s *share) {
	delete(b.shares, s)
	b.total -= s.bytes
	s.objects, s.bytes = nil, 0
}
