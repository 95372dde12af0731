// Package memory bounds what all lookups of a process hold together. Its [Slots] do the
// same for large generations.
//
// The size of a reply is not known until it has been read, so a lookup reserves
// memory as it reads, and waits while there is none. Three rules keep that fair
// and free of deadlock:
//
//   - Each evaluation has an allowance, so a small lookup never waits.
//   - An owner, which is a tenant or a cluster-wide policy, may hold only as much as
//     it leaves free. One owner gets half of the pool, and two get a third each.
//   - The oldest evaluations that wait get an overdraft, and wait no more. Otherwise
//     evaluations that each hold a part of what they need would wait for each other.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
)

const (
	// allowance holds a typical object or ConfigMap, as text and parsed.
	allowance = 64 << 10
	// maxOverdrafts is how many evaluations may exceed the pool at once. An owner has at
	// most one of them, so a rule that hangs with an overdraft leaves one for the others.
	// While tenants have them all, a cluster-wide policy gets one more.
	maxOverdrafts = 2
)

// Pool is the memory of all lookups. It is safe for concurrent use.
type Pool struct {
	mu   sync.Mutex
	free int
	// held has the bytes of each owner that has any.
	held map[string]int
	// overdrawn has the accounts with an overdraft, by owner.
	overdrawn map[string]*Account
	// waiting is ordered by the age of the accounts, the oldest first.
	waiting []*waiter
	// accounts counts those that have been given an age.
	accounts uint64
}

// waiter is a reservation that has not been granted yet.
type waiter struct {
	account *Account
	charge  *Charge
	bytes   int
	granted chan struct{}
}

// NewPool returns a pool of a size.
func NewPool(bytes int) *Pool {
	return &Pool{free: bytes, held: map[string]int{}, overdrawn: map[string]*Account{}}
}

// Charge is the memory of one reply. It returns to the pool when the last account
// that holds it is released. The zero Charge is empty.
type Charge struct {
	owner          string
	bytes, holders int
}

// Account is what one evaluation holds. It belongs to one goroutine. A nil
// Account bounds nothing.
type Account struct {
	pool      *Pool
	owner     string
	tenant    bool
	allowance int
	charges   []*Charge

	// The pool's lock guards these. The lowest age is the oldest.
	age       uint64
	overdraft bool
}

// Open returns an empty account, which the caller must release. A nil pool gives nil.
func (p *Pool) Open(owner string) *Account {
	if p == nil {
		return nil
	}
	return &Account{pool: p, owner: owner, allowance: allowance}
}

// OpenForTenant is Open for the policies of a namespace.
func (p *Pool) OpenForTenant(namespace string) *Account {
	a := p.Open(namespace)
	if a != nil {
		a.tenant = true
	}
	return a
}

// Hold keeps a charge in the pool until the account is released. Only one of the
// accounts that hold a charge may add to it.
func (a *Account) Hold(charge *Charge) {
	if a == nil {
		return
	}
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.age == 0 {
		p.accounts++
		a.age = p.accounts
	}
	charge.holders++
	a.charges = append(a.charges, charge)
}

// Reserve adds bytes to a charge that the account holds. It waits until the pool has
// room for them, and fails only if ctx ends first.
func (a *Account) Reserve(ctx context.Context, charge *Charge, bytes int) error {
	if a == nil {
		return nil
	}
	if bytes <= a.allowance {
		a.allowance -= bytes
		return nil
	}
	w := &waiter{account: a, charge: charge, bytes: bytes, granted: make(chan struct{})}
	a.pool.enqueue(w)
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	if !a.pool.withdraw(w) {
		return nil
	}
	return fmt.Errorf("gave up waiting for memory, which other lookups hold: %w", context.Cause(ctx))
}

// HasOverdraft reports whether the account may exceed the pool. Others wait for such
// an account, so it must not wait for them.
func (a *Account) HasOverdraft() bool {
	if a == nil {
		return false
	}
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	return a.overdraft
}

// Release gives back all that the account holds. The account cannot be used afterwards.
func (a *Account) Release() {
	if a == nil {
		return
	}
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, charge := range a.charges {
		charge.holders--
		if charge.holders == 0 {
			p.take(charge.owner, -charge.bytes)
		}
	}
	if a.overdraft {
		delete(p.overdrawn, a.owner)
	}
	p.grant()
}

func (p *Pool) enqueue(w *waiter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at, _ := slices.BinarySearchFunc(p.waiting, w, func(a, b *waiter) int { return cmp.Compare(a.account.age, b.account.age) })
	p.waiting = slices.Insert(p.waiting, at, w)
	p.grant()
}

// withdraw ends a wait, and reports false if the reservation was granted first.
func (p *Pool) withdraw(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.waiting, w)
	if at < 0 {
		return false
	}
	p.waiting = slices.Delete(p.waiting, at, at+1)
	p.grant()
	return true
}

// grant serves the waiters that can be served. None passes an older one of the same
// owner, so that a large reply is not starved by small ones.
func (p *Pool) grant() {
	blocked := map[string]bool{}
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		owner := w.account.owner
		switch {
		case w.account.overdraft:
		case blocked[owner]:
			return false
		case p.held[owner]+w.bytes <= p.free-w.bytes:
		case p.mayOverdraw(w.account):
			w.account.overdraft = true
			p.overdrawn[owner] = w.account
		default:
			blocked[owner] = true
			return false
		}
		w.charge.owner = owner
		w.charge.bytes += w.bytes
		p.take(owner, w.bytes)
		close(w.granted)
		return true
	})
}

// mayOverdraw reports whether there is an overdraft for an account. Tenants cannot keep one
// from cluster-wide policies, or their slow rules would fail requests in other namespaces.
func (p *Pool) mayOverdraw(a *Account) bool {
	if p.overdrawn[a.owner] != nil {
		return false
	}
	onlyTenants := true
	for _, other := range p.overdrawn {
		onlyTenants = onlyTenants && other.tenant
	}
	return len(p.overdrawn) < maxOverdrafts || onlyTenants && !a.tenant
}

// take moves bytes from the pool to an owner, or back if they are negative.
func (p *Pool) take(owner string, bytes int) {
	p.free -= bytes
	p.held[owner] += bytes
	if p.held[owner] == 0 {
		delete(p.held, owner)
	}
}
