// Package requests keeps track of all unfinished background work, and of why it
// has failed: the triggers in UpdateRequests, and the resyncs that no request
// asked for. It writes their state back to the UpdateRequests.
//
// The leader is the only writer of that state, so what the tracker holds is
// never older than what is stored, and finished work is not started again.
package requests

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/queue"
)

// Options configure a Tracker.
type Options struct {
	// Workers is the number of requests whose state is written at once.
	Workers int
	// StatusDelay is how long the state of an unfinished request waits for more changes.
	StatusDelay time.Duration
	// Retention is how long a finished request is kept.
	Retention time.Duration
	// Checkpoint returns a time. Requests that finished after it are kept, whatever Retention says.
	Checkpoint func() time.Time
	// Backoff gives the waits after a failed write.
	Backoff backoff.Exponential
	// Chains says what led to the work that Sluice's own writes fire.
	Chains *loops.Tracker
}

// Queue is told of the keys that have work. It must not block.
type Queue interface {
	Add(key inventory.Key, class queue.Class)
	AddAfter(key inventory.Key, class queue.Class, delay time.Duration)
}

// Tracker is safe for concurrent use, and good for one Run.
type Tracker struct {
	client   *records.Client
	options  Options
	queue    Queue
	informer cache.Controller
	// writes holds the requests whose state is to be stored.
	writes workqueue.TypedRateLimitingInterface[*request]

	mu sync.Mutex
	// requests holds, by name, those that are or may be stored.
	requests map[string]*request
	open     map[inventory.Key][]slot
	// wanted holds the resyncs that no pass has picked up yet.
	wanted map[inventory.Key]*Resync
}

// New returns a tracker that knows of no work.
func New(client *records.Client, options Options, queue Queue) *Tracker {
	t := &Tracker{
		client:  client,
		options: options,
		queue:   queue,
		writes: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[*request](options.Backoff.Initial, options.Backoff.Max)),
		requests: map[string]*request{},
		open:     map[inventory.Key][]slot{},
		wanted:   map[inventory.Key]*Resync{},
	}
	t.informer = client.WatchUnfinished(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    t.add,
		UpdateFunc: func(_, object any) { t.add(object, false) },
		DeleteFunc: t.remove,
	}, nil)
	return t
}

// Run follows, updates and removes UpdateRequests until ctx ends. It then writes
// what state it still can, so end ctx only once nothing more is recorded.
func (t *Tracker) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { t.informer.RunWithContext(ctx) })
	group.Go(func() { t.sweep(ctx) })
	for range t.options.Workers {
		group.Go(func() {
			for t.writeNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	t.writes.ShutDown()
	group.Wait()
	t.flush(ctx)
}

// Synced reports whether the tracker holds all that was stored when it started.
func (t *Tracker) Synced() bool { return t.informer.HasSynced() }

// add starts to track a stored request. One that was there at the start may be half done.
func (t *Tracker) add(object any, atStart bool) {
	ur, ok := object.(*sluicev1.UpdateRequest)
	if !ok {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.requests[ur.Name]; known != nil && (known.uid == ur.UID || known.uid == "") {
		return // one without a UID is a resync's, which the tracker has just stored
	}
	t.forget(ur.Name)
	r := &request{name: ur.Name, uid: ur.UID, spec: &ur.Spec, progress: make([]Progress, len(ur.Spec.Triggers))}
	t.requests[r.name] = r
	for i := range r.progress {
		s := slot{r, i}
		p := s.progress()
		p.Status = ur.TriggerStatus(i)
		if p.Status.State.Final() {
			continue
		}
		p.Unrecorded = atStart
		p.Chain = t.options.Chains.Follow(r.spec.Policy, s.trigger())
		if s.isResync() {
			p.Cause = pass.ParseCause(s.trigger().Cause)
		}
		key := s.key()
		t.open[key] = append(t.open[key], s)
		t.queue.Add(key, s.class())
	}
	if r.finished() { // but not labelled so
		r.dirty = true
		t.writes.Add(r)
	}
}

func (t *Tracker) remove(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forget(name.Name)
	}
}

func (t *Tracker) forget(name string) {
	r := t.requests[name]
	if r == nil {
		return
	}
	for i := range r.progress {
		t.close(slot{r, i})
	}
	r.dirty = false
	delete(t.requests, name)
}

func (t *Tracker) close(s slot) {
	key := s.key()
	t.open[key] = slices.DeleteFunc(t.open[key], func(other slot) bool { return other == s })
	if len(t.open[key]) == 0 {
		delete(t.open, key)
	}
}

// Open returns a key's unfinished work, oldest first. Only the pass that holds the
// key may call it, and that must then Record or Postpone each item.
func (t *Tracker) Open(key inventory.Key) []*Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.openResync(key)
	var items []*Item
	for _, s := range t.open[key] {
		items = append(items, &Item{Spec: s.request.spec, Trigger: s.trigger(), Progress: *s.progress(), slot: s})
	}
	slices.SortStableFunc(items, func(a, b *Item) int { return a.Trigger.AdmittedAt.Compare(b.Trigger.AdmittedAt.Time) })
	return items
}

// Postpone takes only an item's PolicyMissedAt, and queues its key again after a delay.
func (t *Tracker) Postpone(item *Item, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	item.slot.progress().PolicyMissedAt = item.PolicyMissedAt
	t.queue.AddAfter(item.slot.key(), item.slot.class(), delay)
}

// Record takes an item's new Progress, which is stored soon after. Unless the item
// is finished, its key is queued for the item's NotBefore.
func (t *Tracker) Record(item *Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.record(item.slot, item.Progress)
}

func (t *Tracker) record(s slot, progress Progress) {
	r := s.request
	if !slices.Contains(t.open[s.key()], s) {
		return // the request has been deleted meanwhile
	}
	changed := !reflect.DeepEqual(s.progress().Status, progress.Status)
	*s.progress() = progress
	if progress.Status.State.Final() {
		t.close(s)
	} else {
		t.queue.AddAfter(s.key(), s.class(), time.Until(progress.NotBefore))
	}
	if !changed || r.storage == notStored && r.finished() {
		return
	}
	r.dirty = true
	if r.finished() {
		t.writes.Add(r)
	} else {
		t.writes.AddAfter(r, t.options.StatusDelay)
	}
}

// Secret returns the Secret values of an item's request, if it has any. They are
// stored a moment after the UpdateRequest.
func (t *Tracker) Secret(ctx context.Context, item *Item) ([]byte, error) {
	key := item.Trigger.Request.SecretKey
	if key == "" {
		return nil, nil
	}
	secret, err := t.client.GetSecret(ctx, item.slot.request.name)
	if err != nil {
		return nil, fmt.Errorf("reading the request's Secret values: %w", err)
	}
	return secret.Data[key], nil
}
