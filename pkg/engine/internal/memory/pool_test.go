package memory

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// reader is an account with one charge.
type reader struct {
	*Account
	charge Charge
	// result has that of the latest reservation, once it has one.
	result chan error
}

func open(p *Pool, owner string) *reader {
	r := &reader{Account: p.Open(owner)}
	r.Hold(&r.charge)
	return r
}

// ask starts a reservation, and reports whether it is granted without a wait.
func (r *reader) ask(ctx context.Context, bytes int) bool {
	result := make(chan error, 1)
	r.result = result
	go func() { result <- r.Reserve(ctx, &r.charge, bytes) }()
	return r.answered()
}

func (r *reader) answered() bool {
	synctest.Wait()
	return len(r.result) > 0
}

func TestWhoWaits(t *testing.T) {
	type step struct {
		owner   string
		bytes   int
		granted bool
	}
	for name, steps := range map[string][]step{
		"an owner gets half, and one overdraft": {{"a", 6 * mib, true}, {"a", mib, true}, {"a", mib, false}},
		"a reply may be larger than the pool":   {{"a", 100 * mib, true}},
		"an owner that waits holds up no other": {{"a", 6 * mib, true}, {"a", mib, true}, {"a", mib, false}, {"b", mib, true}, {"c", mib, true}, {"d", mib, true}},
		"there are two overdrafts":              {{"a", 20 * mib, true}, {"b", 20 * mib, true}, {"c", mib, false}},
		"a small lookup never waits":            {{"a", 20 * mib, true}, {"b", 20 * mib, true}, {"a", mib, false}, {"a", allowance, true}},
		"none passes an older one of its owner": {{"a", 7 * mib, true}, {"a", 7 * mib, false}, {"b", mib, true}, {"a", 2 * allowance, false}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := NewPool(12 * mib)
				for i, s := range steps {
					if granted := open(p, s.owner).ask(t.Context(), s.bytes); granted != s.granted {
						t.Errorf("step %d: granted is %t", i, granted)
					}
				}
			})
		})
	}
}

func TestTheOldestWaiterIsServedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(12 * mib)
		holder, older, younger := open(p, "a"), open(p, "a"), open(p, "a")
		holder.ask(t.Context(), 20*mib)
		younger.ask(t.Context(), mib)
		older.ask(t.Context(), 20*mib)
		holder.Release()
		if !older.answered() || younger.answered() {
			t.Fatal("the older reader was not the only one to be served")
		}
		older.Release()
		if !younger.answered() {
			t.Error("the younger reader was not served next")
		}
	})
}

func TestASharedChargeLastsUntilItsLastHolderIsReleased(t *testing.T) {
	p := NewPool(12 * mib)
	first, second := open(p, "a"), p.Open("a")
	second.Hold(&first.charge)
	if err := first.Reserve(t.Context(), &first.charge, 5*mib); err != nil {
		t.Fatal(err)
	}
	first.Release()
	whileHeld := p.free
	second.Release()
	if whileHeld != 7*mib || p.free != 12*mib {
		t.Errorf("%d bytes were free while it was held, and %d afterwards", whileHeld, p.free)
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(12 * mib)
		open(p, "a").ask(t.Context(), 20*mib)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		late := open(p, "a")
		err := late.Reserve(ctx, &late.charge, mib)
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "waiting for memory") || len(p.waiting) > 0 {
			t.Errorf("got %v, and %d still wait", err, len(p.waiting))
		}
	})
}

// A deadlock fails this test, since synctest panics when all goroutines are blocked.
func TestReadersThatHoldMemoryAndAskForMoreAllFinishWithinTheBound(t *testing.T) {
	const size, parts, largestPart = 12 * mib, 8, mib
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(size)
		var readers sync.WaitGroup
		for seed := range uint64(200) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				r := open(p, string(rune('a'+random.IntN(5))))
				defer r.Release()
				for range parts {
					if err := r.Reserve(t.Context(), &r.charge, random.IntN(largestPart)); err != nil {
						t.Error(err)
					}
					p.mu.Lock()
					if p.free < -maxOverdrafts*parts*largestPart {
						t.Errorf("the pool is exceeded by %d bytes", -p.free)
					}
					p.mu.Unlock()
					time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
				}
			})
		}
		readers.Wait()
		if p.free != size || len(p.held)+len(p.overdrawn) > 0 {
			t.Errorf("afterwards %d bytes are free, %v are held and %v are overdrawn", p.free, p.held, p.overdrawn)
		}
	})
}
