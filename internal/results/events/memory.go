package events

import (
	"hash/maphash"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

// memory knows what the last scan found for each object and policy. It hears of
// no deletion: when recent is full it takes the place of older, and what no scan
// has come back to by the next time is forgotten.
type memory struct {
	limit int

	mu            sync.Mutex
	recent, older map[uint64]uint64
}

// changed stores a digest, and reports whether it differs from the last. The
// digest 0 stands for nothing to tell, and takes no room.
func (m *memory) changed(object engine.Ref, policy *engine.Program, digest uint64) bool {
	key := maphash.Comparable(seed, [2]types.UID{object.UID, policy.UID})
	m.mu.Lock()
	defer m.mu.Unlock()
	last, found := m.recent[key]
	if !found {
		last = m.older[key]
		delete(m.older, key)
	}
	if digest == 0 {
		delete(m.recent, key)
		return false
	}
	if !found && (m.recent == nil || len(m.recent) >= m.limit) {
		m.recent, m.older = map[uint64]uint64{}, m.recent
	}
	m.recent[key] = digest
	return digest != last
}

// digest sums up those of a policy's results that can give an Event.
func (r *Recorder) digest(results []engine.Result) (sum uint64) {
	type told struct {
		rule, message string
		status        engine.Status
	}
	for i := range results {
		result, why := &results[i], skipped
		switch {
		case violates(result):
			why = violation
		case result.Status == engine.Pass:
			why = applied
		case len(result.Exceptions) == 0:
			continue
		}
		if !r.omitted[why] {
			sum += maphash.Comparable(seed, told{result.Rule.Name, result.Message, result.Status})
		}
	}
	return sum
}
