package updaterequest

import (
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// reserveFactor stretches the queue's bounds for work that can neither be
// refused nor be caught up, such as that of a deletion under failurePolicy: Ignore.
const reserveFactor = 2

// laneKey says which items may share an UpdateRequest.
type laneKey struct {
	program     *engine.Program
	requestType sluicev1.RequestType
	// retryForever is set for the work of requests that are admitted even if it is not stored.
	retryForever bool
	// overCap says that the lane waits until scope has fewer than MaxPending triggers.
	overCap bool
	scope   capScope
}

// lane holds the items of one laneKey, in the order of their arrival.
type lane struct {
	// current keeps its name and content through all attempts, so that one whose
	// answer was lost makes no second object.
	current *batch
	waiting []*item
}

// queue holds the items that are not stored yet, within a bound.
type queue struct {
	options Options
	// ready hands each lane to one worker at a time.
	ready workqueue.TypedDelayingInterface[laneKey]

	mu          sync.Mutex
	lanes       map[laneKey]*lane
	size, bytes int
	// drained is nil until the queue is closed.
	drained chan struct{}
}

func newQueue(options Options) *queue {
	return &queue{options: options, ready: workqueue.NewTypedDelayingQueue[laneKey](), lanes: map[laneKey]*lane{}}
}

func (q *queue) add(key laneKey, it *item) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	maxSize, maxBytes := q.options.QueueSize, q.options.QueueBytes
	if key.overCap { // a namespace at its cap leaves half of the queue to the others
		maxSize, maxBytes = maxSize/2, maxBytes/2
	}
	if it.mayUseReserve {
		maxSize, maxBytes = maxSize*reserveFactor, maxBytes*reserveFactor
	}
	switch {
	case q.drained != nil:
		return errStopping
	case q.size >= maxSize || q.bytes >= maxBytes:
		return errQueueFull
	}
	l := q.lanes[key]
	if l == nil {
		l = &lane{}
		q.lanes[key] = l
	}
	l.waiting = append(l.waiting, it)
	q.size++
	q.bytes += it.size
	q.ready.Add(key)
	return nil
}

// next returns the batch that a lane must store next, or nil.
func (q *queue) next(key laneKey) *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[key]
	if l == nil {
		return nil
	}
	if l.current != nil {
		return l.current
	}
	var items []*item
	for bytes := 0; len(l.waiting) > 0 && len(items) < q.options.BatchSize; {
		it := l.waiting[0]
		bytes += it.size
		if len(items) > 0 && bytes > q.options.BatchBytes {
			break
		}
		l.waiting[0] = nil
		l.waiting = l.waiting[1:]
		if it.cancelled.Load() {
			q.release(it)
		} else {
			items = append(items, it)
		}
	}
	if len(items) == 0 {
		delete(q.lanes, key)
		return nil
	}
	l.current = newBatch(items)
	return l.current
}

// waitingItems returns the items that wait for a lane's current batch.
func (q *queue) waitingItems(key laneKey) []*item {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.lanes[key].waiting)
}

// finish forgets a lane's current batch.
func (q *queue) finish(key laneKey) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[key]
	for _, it := range l.current.items {
		q.release(it)
	}
	l.current = nil
	if len(l.waiting) == 0 {
		delete(q.lanes, key)
	} else {
		q.ready.Add(key)
	}
}

func (q *queue) release(it *item) {
	q.size--
	q.bytes -= it.size
	if q.size == 0 && q.drained != nil {
		close(q.drained)
	}
}

// close refuses further items. The channel is closed once none is left.
func (q *queue) close() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.drained = make(chan struct{})
	if q.size == 0 {
		close(q.drained)
	}
	for key := range q.lanes {
		q.ready.Add(key)
	}
	return q.drained
}

// usage returns the number of items, and the share of the tighter bound that they take.
func (q *queue) usage() (size int, fill float64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.size, max(float64(q.size)/float64(q.options.QueueSize), float64(q.bytes)/float64(q.options.QueueBytes))
}

// oldest returns when the item that has waited longest was admitted, or zero if there is none.
func (q *queue) oldest() (oldest time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lanes {
		items := l.waiting
		if l.current != nil {
			items = l.current.items
		}
		if len(items) == 0 {
			continue
		}
		if admitted := items[0].trigger.AdmittedAt.Time; oldest.IsZero() || admitted.Before(oldest) {
			oldest = admitted
		}
	}
	return oldest
}

func (q *queue) closed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.drained != nil
}

// remaining returns the items that are wanted and not stored.
func (q *queue) remaining() []*item {
	q.mu.Lock()
	defer q.mu.Unlock()
	var items []*item
	for _, l := range q.lanes {
		if l.current != nil {
			items = append(items, l.current.items...)
		}
		items = append(items, l.waiting...)
	}
	return slices.DeleteFunc(items, func(it *item) bool { return it.cancelled.Load() })
}
