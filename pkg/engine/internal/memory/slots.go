package memory

import "context"

// Slots bounds how many evaluations do something large at once. A slot is an overdraft
// of an empty pool, so the same rules hold: there are two, an owner has at most one,
// and tenants cannot keep one from cluster-wide policies.
type Slots struct{ pool *Pool }

// NewSlots returns slots that are all free. They are safe for concurrent use.
func NewSlots() *Slots { return &Slots{pool: NewPool(0)} }

// Claim is one evaluation's claim to a slot. It belongs to one goroutine.
type Claim struct {
	account *Account
	charge  Charge
}

// Claim returns a claim that has no slot yet. The caller must release it.
func (s *Slots) Claim(owner string, tenant bool) *Claim {
	c := &Claim{account: &Account{pool: s.pool, owner: owner, tenant: tenant}}
	c.account.Hold(&c.charge)
	return c
}

// Try takes a slot if that needs no wait, and reports whether the claim has one.
func (c *Claim) Try() bool {
	w := &waiter{account: c.account, charge: &c.charge, bytes: 1, granted: make(chan struct{})}
	c.account.pool.enqueue(w)
	return !c.account.pool.withdraw(w)
}

// Wait waits for a slot, behind older claims. It reports false if ctx ends first.
func (c *Claim) Wait(ctx context.Context) bool {
	return c.account.Reserve(ctx, &c.charge, 1) == nil
}

// Release frees the claim's slot, if it has one. The claim cannot be used afterwards.
func (c *Claim) Release() { c.account.Release() }
