// Package requests keeps track of the triggers in unfinished UpdateRequests, and
// writes their state back.
//
// The leader is the only writer of that state, so what the tracker holds is
// never older than what is stored, and finished work is not started again.
package requests

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/internal/records"
	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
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
	// RetryInitial and RetryMax bound the waits after a failed write.
	RetryInitial, RetryMax time.Duration
	// Chains says what led to the work that Sluice's own writes fire.
	Chains *loops.Tracker
}

// Item is a copy of one trigger's work. What it points to is read-only.
type Item struct {
	Spec    *sluicev1.UpdateRequestSpec
	Trigger *sluicev1.Trigger
	Progress

	request *request
	index   int
}

// Progress is the part of an item that changes.
type Progress struct {
	Status sluicev1.TriggerStatus
	// NotBefore is when failed work is due again.
	NotBefore time.Time
	// Unrecorded says that the work may have made objects that its inventory lacks.
	Unrecorded bool
	// Chain is what led to the work, if that was a write of Sluice's own.
	Chain *loops.Link
}

type request struct {
	name     string
	uid      types.UID
	spec     *sluicev1.UpdateRequestSpec
	progress []Progress
	// dirty says that progress differs from what is stored.
	dirty bool
}

func (r *request) key(index int) inventory.Key {
	return inventory.KeyOf(r.spec.Policy, r.spec.Triggers[index].ObjectReference)
}

func (r *request) finished() bool {
	return !slices.ContainsFunc(r.progress, func(p Progress) bool { return !p.Status.State.Final() })
}

// slot is a trigger's place in a request.
type slot struct {
	request *request
	index   int
}

// Tracker is good for one Run.
type Tracker struct {
	client   *records.Client
	options  Options
	wake     func(inventory.Key)
	informer cache.Controller
	writes   workqueue.TypedRateLimitingInterface[*request]

	mu       sync.Mutex
	requests map[string]*request
	open     map[inventory.Key][]slot
}

// New returns a tracker that calls wake when a key has new work.
func New(client *records.Client, options Options, wake func(inventory.Key)) *Tracker {
	t := &Tracker{
		client: client, options: options, wake: wake,
		writes: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[*request](options.RetryInitial, options.RetryMax)),
		requests: map[string]*request{},
		open:     map[inventory.Key][]slot{},
	}
	t.informer = client.WatchUnfinished(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    t.add,
		UpdateFunc: func(_, object any) { t.add(object, false) },
		DeleteFunc: t.remove,
	}, nil)
	return t
}

// Run follows, updates and removes UpdateRequests until ctx ends. It then writes
// what state it still can, so end ctx only once nothing more is settled.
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

// add takes in a request. One that was there at the start may be half done.
func (t *Tracker) add(object any, atStart bool) {
	stored, ok := object.(*sluicev1.UpdateRequest)
	if !ok {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.requests[stored.Name]; known != nil && known.uid == stored.UID {
		return
	}
	t.forget(stored.Name)
	r := &request{name: stored.Name, uid: stored.UID, spec: &stored.Spec, progress: make([]Progress, len(stored.Spec.Triggers))}
	t.requests[r.name] = r
	for i := range r.progress {
		p := &r.progress[i]
		if i < len(stored.Status.Triggers) {
			p.Status = stored.Status.Triggers[i]
		}
		if p.Status.State, p.Unrecorded = cmp.Or(p.Status.State, sluicev1.Pending), atStart; !p.Status.State.Final() {
			p.Chain = t.options.Chains.Follow(r.spec.Policy, &r.spec.Triggers[i])
			key := r.key(i)
			t.open[key] = append(t.open[key], slot{r, i})
			t.wake(key)
		}
	}
	if r.dirty = r.finished(); r.dirty {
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
	if r := t.requests[name]; r != nil {
		for i := range r.progress {
			t.close(slot{r, i})
		}
		r.dirty = false
		delete(t.requests, name)
	}
}

func (t *Tracker) close(s slot) {
	key := s.request.key(s.index)
	if t.open[key] = slices.DeleteFunc(t.open[key], func(other slot) bool { return other == s }); len(t.open[key]) == 0 {
		delete(t.open, key)
	}
}

// Open returns a key's unfinished work, oldest first.
func (t *Tracker) Open(key inventory.Key) []*Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	var items []*Item
	for _, s := range t.open[key] {
		r := s.request
		items = append(items, &Item{Spec: r.spec, Trigger: &r.spec.Triggers[s.index], Progress: r.progress[s.index], request: r, index: s.index})
	}
	slices.SortStableFunc(items, func(a, b *Item) int { return a.Trigger.AdmittedAt.Compare(b.Trigger.AdmittedAt.Time) })
	return items
}

// Settle records an item's new Progress. It is written soon after.
func (t *Tracker) Settle(item *Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := item.request
	if t.requests[r.name] != r {
		return
	}
	same := reflect.DeepEqual(r.progress[item.index].Status, item.Status)
	if r.progress[item.index] = item.Progress; same {
		return
	}
	r.dirty = true
	if item.Status.State.Final() {
		t.close(slot{r, item.index})
	}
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
	secret, err := t.client.GetSecret(ctx, item.request.name)
	if err != nil {
		return nil, fmt.Errorf("reading the request's Secret values: %w", err)
	}
	return secret.Data[key], nil
}
