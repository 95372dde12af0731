package events

import (
	"hash/maphash"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine"
)

// lastScans holds a digest of what the last scan found for each object and policy.
// Nobody tells it of deletions, so it forgets by generation: when recent is full,
// it replaces older. An LRU cache would need several times the memory.
type lastScans struct {
	limit int

	mu            sync.Mutex
	recent, older map[uint64]uint64
}

// changed stores a digest, and reports whether it differs from the last. The
// digest 0 stands for results that give no Event, and takes no room.
func (m *lastScans) changed(object engine.Ref, policy *engine.Program, digest uint64) bool {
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

// digest hashes those of a policy's results that can give an Event.
func (r *Recorder) digest(results []engine.Result) (sum uint64) {
	type outcome struct {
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
			sum += maphash.Comparable(seed, outcome{result.Rule.Name, result.Message, result.Status})
		}
	}
	return sum
}
