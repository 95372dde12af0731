package events

import (
	"hash/maphash"
	"sync/atomic"
	"time"
)

// policyShare is how many policies it takes to use up a budget.
const policyShare = 4

var (
	seed  = maphash.MakeSeed()
	epoch = time.Now()
)

// now reads only the monotonic clock.
func now() time.Duration { return time.Since(epoch) }

// budget limits a stream of Events, and each policy's share of it. Policies are
// hashed to a fixed number of buckets, so nothing is kept of a deleted one.
type budget struct {
	whole    bucket
	policies [256]bucket
}

func (b *budget) set(qps float64, burst int) {
	b.whole.set(qps, burst)
	for i := range b.policies {
		b.policies[i].set(qps/policyShare, max(burst/policyShare, 1))
	}
}

func (b *budget) take(policy string, now time.Duration) bool {
	own := &b.policies[maphash.String(seed, policy)%uint64(len(b.policies))]
	return own.take(now) && b.whole.take(now)
}

// bucket is a token bucket in one word. Every denied request asks it, and
// rate.Limiter would have them all share a lock.
type bucket struct {
	// full is when the bucket will be full again.
	full atomic.Int64
	// each is the time in which one token comes back, and all that in which all do.
	each, all int64
}

func (b *bucket) set(qps float64, burst int) {
	const longest = float64(100 * 365 * 24 * time.Hour) // so that no sum overflows
	b.each = int64(min(float64(time.Second)/qps, longest/float64(burst)))
	b.all = b.each * int64(burst)
}

func (b *bucket) take(now time.Duration) bool {
	for {
		full := b.full.Load()
		next := max(full, int64(now)) + b.each
		if next-int64(now) > b.all {
			return false
		}
		if b.full.CompareAndSwap(full, next) {
			return true
		}
	}
}
