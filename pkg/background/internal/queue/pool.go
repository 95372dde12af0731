package queue

import (
	"container/list"
	"time"

	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// slowPass is when a pass gives its worker back, and goes on beside the others.
	// Most take milliseconds. One that takes this long is waiting, as for another
	// product's webhook that hangs.
	slowPass = 500 * time.Millisecond
	// slowListing is the same for a listing. It is longer, because each holds a page of objects.
	slowListing = 10 * time.Second
	// maxPassesPerWorker bounds all passes of a class, slow ones included.
	maxPassesPerWorker = 8
)

// pool shares the workers of one class among policies. It is not safe for concurrent use.
type pool struct {
	workers   int
	slowAfter time.Duration

	// lanes holds the policies that have a key waiting or running.
	lanes map[engine.Key]*lane
	// running counts all passes, and slow those of them that hold no worker.
	running, slow int
	// started counts the passes so far, and so orders them.
	started uint64
}

// lane is one policy's part of a pool.
type lane struct {
	// waiting holds keys, oldest first.
	waiting list.List
	running int
	// slow says that the policy's passes have been slow lately.
	slow bool
	// lastStart is the number of its latest pass.
	lastStart uint64
	// shrunk signals that a key has stopped waiting.
	shrunk chan struct{}
}

// pass is one run of a key.
type pass struct {
	lane           *lane
	slow, finished bool
}

func newPool(workers int, slowAfter time.Duration) *pool {
	return &pool{workers: workers, slowAfter: slowAfter, lanes: map[engine.Key]*lane{}}
}

func (p *pool) push(key inventory.Key) *list.Element {
	l := p.lanes[key.Policy]
	if l == nil {
		l = &lane{shrunk: make(chan struct{}, 1)}
		p.lanes[key.Policy] = l
	}
	return l.waiting.PushBack(key)
}

func (p *pool) remove(policy engine.Key, place *list.Element) {
	l := p.lanes[policy]
	l.waiting.Remove(place)
	notify.Send(l.shrunk)
	p.dropIfIdle(policy)
}

func (p *pool) dropIfIdle(policy engine.Key) {
	if l := p.lanes[policy]; l.waiting.Len() == 0 && l.running == 0 {
		delete(p.lanes, policy)
	}
}

// next returns the lane whose turn it is, or nil if no pass may start. That is the
// one with the fewest passes, and among those the one that has waited longest.
func (p *pool) next() *lane {
	if p.running-p.slow >= p.workers || p.running >= p.workers*maxPassesPerWorker {
		return nil
	}
	slowLanes := 0
	for _, l := range p.lanes {
		if l.slow {
			slowLanes++
		}
	}
	var best *lane
	for _, l := range p.lanes {
		limit := p.workers
		if l.slow { // all slow policies together have as many passes as there are workers
			limit = max(p.workers/slowLanes, 1)
		}
		if l.waiting.Len() == 0 || l.running >= limit {
			continue
		}
		if best == nil || l.running < best.running || l.running == best.running && l.lastStart < best.lastStart {
			best = l
		}
	}
	return best
}

// start takes the oldest key of a lane.
func (p *pool) start(l *lane) (inventory.Key, *pass) {
	key := l.waiting.Remove(l.waiting.Front()).(inventory.Key)
	notify.Send(l.shrunk)
	p.running++
	p.started++
	l.running++
	l.lastStart = p.started
	return key, &pass{lane: l}
}

func (p *pool) markSlow(running *pass) {
	if !running.finished {
		running.slow, running.lane.slow = true, true
		p.slow++
	}
}

func (p *pool) finish(policy engine.Key, running *pass) {
	running.finished = true
	running.lane.slow = running.slow
	running.lane.running--
	p.running--
	if running.slow {
		p.slow--
	}
	p.dropIfIdle(policy)
}
