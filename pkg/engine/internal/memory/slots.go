package memory

import (
	"context"
	"sync"
)

// Slots bounds how many evaluations do something large at once. A slot is an overdraft
// of an empty pool, so the same rules hold: there are two, an owner has at most one,
// and tenants cannot keep one from cluster-wide policies.
//
// The evaluations that have slots also share a number of bytes, of which tenants together
// get at most half.
type Slots struct {
	pool *Pool
	size int64

	mu                  sync.Mutex
	held, heldByTenants int64
}

// NewSlots returns slots that are all free. They are safe for concurrent use.
func NewSlots(bytes int64) *Slots { return &Slots{pool: NewPool(0), size: bytes} }

// Claim is one evaluation's claim to a slot. It belongs to one goroutine.
type Claim struct {
	slots   *Slots
	account *Account
	charge  Charge
	bytes   int64
}

// Claim returns a claim that has no slot yet. The caller must release it.
func (s *Slots) Claim(owner string, tenant bool) *Claim {
	c := &Claim{slots: s, account: &Account{pool: s.pool, owner: owner, tenant: tenant}}
	c.account.Hold(&c.charge)
	return c
}

// Try takes a slot if that needs no wait, and reports whether the claim has one.
func (c *Claim) Try() bool {
	if c.account.HasOverdraft() {
		return true
	}
	w := &waiter{account: c.account, charge: &c.charge, bytes: 1, granted: make(chan struct{})}
	c.account.pool.enqueue(w)
	return !c.account.pool.withdraw(w)
}

// Wait waits for a slot, behind older claims. It reports false if ctx ends first.
func (c *Claim) Wait(ctx context.Context) bool {
	return c.account.Reserve(ctx, &c.charge, 1) == nil
}

// Limit returns the bytes that the claim may hold if no other holds any.
func (c *Claim) Limit() int64 {
	if c.account.tenant {
		return c.slots.size / 2
	}
	return c.slots.size
}

// Resize sets the bytes that the claim holds. If the other claims leave too few, it reports
// false and holds none. Of two claims that outgrow the slots together, one therefore goes on.
func (c *Claim) Resize(bytes int64) bool {
	s := c.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	c.hold(0)
	if bytes > s.size-s.held || c.account.tenant && bytes > c.Limit()-s.heldByTenants {
		return false
	}
	c.hold(bytes)
	return true
}

// hold records the claim's bytes. The caller has the lock of the slots.
func (c *Claim) hold(bytes int64) {
	more := bytes - c.bytes
	c.bytes = bytes
	c.slots.held += more
	if c.account.tenant {
		c.slots.heldByTenants += more
	}
}

// Release frees the claim's slot and its bytes. The claim cannot be used afterwards.
func (c *Claim) Release() {
	c.Resize(0)
	c.account.Release()
}
