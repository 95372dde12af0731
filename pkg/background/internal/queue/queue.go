// Package queue decides whose turn it is. It runs no key twice at once, keeps
// requests from waiting behind resyncs, and keeps one policy's slow writes from
// holding up the others.
package queue

import (
	"container/list"
	"context"
	"sync"
	"time"

	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

// Class says why a key is queued. Each class has workers of its own. A key that is
// queued for two runs once, in the first of them.
type Class int

// The classes.
const (
	// Request is for work that admission stored.
	Request Class = iota
	// Resync is for other work on one trigger.
	Resync
	// Listing is for work on a whole policy, which finds resyncs.
	Listing
	classes
)

// Options configure a Queue.
type Options struct {
	// Requests, Resyncs and Listings are the numbers of workers for each class.
	Requests, Resyncs, Listings int
	// Backlog is how many resyncs of one policy may wait before WaitForRoom blocks.
	Backlog int
}

// Queue is safe for concurrent use, and good for one Run. Each key is in it at most
// once, so it is bounded by the triggers that have work.
type Queue struct {
	backlog int

	mu     sync.Mutex
	items  map[inventory.Key]*item
	pools  [classes]*pool
	timers map[delayed]*timer
	// work is nil before and after Run.
	work    func(inventory.Key)
	stopped bool
	passes  sync.WaitGroup
}

// item is a key that waits, runs, or runs and has been added again.
type item struct {
	running bool
	wanted  bool
	class   Class
	// place is where the key waits in its lane.
	place *list.Element
}

// delayed is a key that is to be added later.
type delayed struct {
	key   inventory.Key
	class Class
}

type timer struct {
	*time.Timer
	due time.Time
}

// New returns a queue, which collects keys until it is run.
func New(o Options) *Queue {
	return &Queue{
		backlog: o.Backlog,
		items:   map[inventory.Key]*item{},
		timers:  map[delayed]*timer{},
		pools: [classes]*pool{
			Request: newPool(o.Requests, slowPass),
			Resync:  newPool(o.Resyncs, slowPass),
			Listing: newPool(o.Listings, slowListing),
		},
	}
}

// Run calls work for each key in its turn until ctx ends, and then waits for those calls.
func (q *Queue) Run(ctx context.Context, work func(inventory.Key)) {
	q.mu.Lock()
	q.work = work
	q.startPasses()
	q.mu.Unlock()

	<-ctx.Done()
	q.mu.Lock()
	q.work, q.stopped = nil, true
	for _, t := range q.timers {
		t.Stop()
	}
	q.mu.Unlock()
	q.passes.Wait()
}

// Add queues a key. One that is running runs again afterwards.
func (q *Queue) Add(key inventory.Key, class Class) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(key, class)
}

func (q *Queue) add(key inventory.Key, class Class) {
	it := q.items[key]
	if it == nil {
		it = &item{}
		q.items[key] = it
	}
	if it.wanted && it.class <= class {
		return
	}
	if it.place != nil {
		q.pools[it.class].remove(key.Policy, it.place)
	}
	it.wanted, it.class = true, class
	if !it.running {
		it.place = q.pools[class].push(key)
		q.startPasses()
	}
}

// AddAfter queues a key once a delay is over. Of several calls, the earliest counts.
func (q *Queue) AddAfter(key inventory.Key, class Class, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	d, due := delayed{key, class}, time.Now().Add(delay)
	earlier := q.timers[d]
	if q.stopped || earlier != nil && !earlier.due.After(due) {
		return
	}
	if earlier != nil {
		earlier.Stop()
	}
	t := &timer{due: due}
	q.timers[d] = t
	t.Timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.timers[d] == t {
			delete(q.timers, d)
			q.add(key, class)
		}
	})
}

// WaitForRoom blocks while a policy's backlog of resyncs is full. It fails only if ctx ends.
func (q *Queue) WaitForRoom(ctx context.Context, policy engine.Key) error {
	for {
		q.mu.Lock()
		l := q.pools[Resync].lanes[policy]
		full := l != nil && l.waiting.Len() >= q.backlog
		q.mu.Unlock()
		if !full {
			return ctx.Err()
		}
		select {
		case <-l.shrunk:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// startPasses starts all that may start. The caller holds mu.
func (q *Queue) startPasses() {
	if q.work == nil {
		return
	}
	for _, p := range q.pools {
		for l := p.next(); l != nil; l = p.next() {
			q.start(p, l)
		}
	}
}

func (q *Queue) start(p *pool, l *lane) {
	key, running := p.start(l)
	q.items[key] = &item{running: true}
	slowTimer := time.AfterFunc(p.slowAfter, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		p.markSlow(running)
		q.startPasses()
	})
	work := q.work
	q.passes.Go(func() {
		work(key)
		slowTimer.Stop()
		q.finish(key, p, running)
	})
}

func (q *Queue) finish(key inventory.Key, p *pool, running *pass) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.items[key]
	delete(q.items, key)
	p.finish(key.Policy, running)
	if it.wanted {
		q.add(key, it.class)
	}
	q.startPasses()
}
