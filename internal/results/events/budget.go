package events

import (
	"hash/maphash"
	"time"

	"golang.org/x/time/rate"
)

// policyShare is how many policies it takes to use up a budget.
const policyShare = 4

var seed = maphash.MakeSeed()

// budget limits a stream of Events, and each policy's share of it. Policies are
// hashed to a fixed number of limiters, so nothing is kept of a deleted one.
type budget struct {
	total    *rate.Limiter
	policies [256]*rate.Limiter
}

func newBudget(qps float64, burst int) *budget {
	b := &budget{total: rate.NewLimiter(rate.Limit(qps), burst)}
	for i := range b.policies {
		b.policies[i] = rate.NewLimiter(rate.Limit(qps/policyShare), max(burst/policyShare, 1))
	}
	return b
}

// allow reports whether a policy may have one more Event, and counts it if so.
func (b *budget) allow(policy string, now time.Time) bool {
	own := b.policies[maphash.String(seed, policy)%uint64(len(b.policies))]
	return own.AllowN(now, 1) && b.total.AllowN(now, 1)
}
