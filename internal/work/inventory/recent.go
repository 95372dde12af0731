package inventory

import (
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
)

// longestLag is far more than a working watch is behind.
const longestLag = 2 * time.Minute

// recentWrites remembers the names of Inventories for at least longestLag. A backfill
// writes hundreds a second, so it keeps only their hashes. A name that it remembers
// too long, or by a collision, costs only a read.
type recentWrites struct {
	clock clock.PassiveClock
	seed  maphash.Seed

	mu sync.Mutex
	// current holds the names that were added from since on, and previous those before.
	current, previous sets.Set[uint64]
	since             time.Time
}

func newRecentWrites(clock clock.PassiveClock) *recentWrites {
	return &recentWrites{clock: clock, seed: maphash.MakeSeed(), current: sets.New[uint64](), since: clock.Now()}
}

func (r *recentWrites) add(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clock.Since(r.since) > longestLag {
		r.previous, r.current = r.current, sets.New[uint64]()
		r.since = r.clock.Now()
	}
	r.current.Insert(maphash.String(r.seed, name))
}

func (r *recentWrites) has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	hash := maphash.String(r.seed, name)
	return r.current.Has(hash) || r.previous.Has(hash)
}
