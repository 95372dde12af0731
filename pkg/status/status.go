// Package status adds up what policies do, and writes it to their status
// together with their conditions.
//
// Each replica of sluice-webhook has one [Aggregator]. It tallies results in
// memory, and queues the policies that have something to write. A write reads the
// policy, computes its new status, and stores it if the policy is unchanged.
// The policies must be stored under Sluice's CRDs, whose status has the counts.
package status

import (
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/pkg/engine"
)

// Options configure an Aggregator. All must be positive.
type Options struct {
	// Interval is the least time between two additions to one policy's counts.
	Interval time.Duration
	// QPS and Burst are the budget of all writes. Counts may use a tenth of
	// each; the rest is kept for conditions and for shutdown.
	QPS   float64
	Burst int
	// Workers is how many policies are written at once.
	Workers int
	// Timeout bounds one write, and all the writes at shutdown together.
	Timeout time.Duration
	// Recheck is how long a written condition is taken to be still stored.
	// Setting it again within that time costs no API call.
	Recheck time.Duration
}

// DefaultOptions let about a thousand new policies become Ready at once, and
// fifty busy ones be written in every interval.
func DefaultOptions() Options {
	return Options{Interval: 10 * time.Second, QPS: 50, Burst: 1000, Workers: 8, Timeout: 10 * time.Second, Recheck: 5 * time.Minute}
}

// Policy is a stored policy, as this process last saw it.
type Policy struct {
	Resource   schema.GroupVersionResource
	UID        types.UID
	Generation int64
	// Program is nil if the policy does not compile.
	Program *engine.Program
}

// Lookup finds a policy in memory, or reports that it is gone. It is called from
// many goroutines, and must not block.
type Lookup func(key engine.Key) (policy Policy, found bool)

// Aggregator is the one writer of policy status in a process. Its methods are
// safe for concurrent use, and only Run waits for the API server.
type Aggregator struct {
	client  dynamic.Interface
	lookup  Lookup
	options Options
	id      string
	// budget paces all writes. countBudget also paces those of counts, which go on for as
	// long as there are requests. One costs the API server as much as several Pod creates.
	budget, countBudget *rate.Limiter

	// urgent queues the policies with a changed condition. routine queues those with
	// counts, or with a condition to check again. Each queue has its own workers, so
	// that a routine write that waits for the budget holds up no urgent one.
	urgent, routine *workqueue.Typed[*policy]
	// writers bounds the writes of both queues together.
	writers semaphore
	// routineTurn is held by the routine worker that gets the next token.
	routineTurn semaphore
	writeEnded  chan struct{}
	// stopping is closed when Run begins its last writes.
	stopping chan struct{}

	tallies tallies

	// mu guards what follows. Recording never takes it, and no I/O holds it.
	mu       sync.Mutex
	policies map[types.UID]*policy
	// sequence is the number of the last batch.
	sequence int64
}

// New returns an Aggregator, which writes nothing until it is run.
func New(client dynamic.Interface, lookup Lookup, o Options) (*Aggregator, error) {
	if o.Interval <= 0 || o.QPS <= 0 || o.Burst <= 0 || o.Workers <= 0 || o.Timeout <= 0 || o.Recheck <= 0 {
		return nil, errors.New("the status interval, QPS, burst, workers, timeout and recheck time must all be positive")
	}
	countQPS := o.QPS / 10
	// The budget is drawn on once a tick, which is at most a second, and may come late.
	countBurst := int(math.Ceil(2 * countQPS))
	return &Aggregator{
		client: client, lookup: lookup, options: o,
		id:          rand.Text()[:12],
		budget:      rate.NewLimiter(rate.Limit(o.QPS), o.Burst),
		countBudget: rate.NewLimiter(rate.Limit(countQPS), countBurst),
		urgent:      workqueue.NewTyped[*policy](),
		routine:     workqueue.NewTyped[*policy](),
		writers:     make(semaphore, o.Workers),
		routineTurn: make(semaphore, 1),
		writeEnded:  make(chan struct{}, 1),
		stopping:    make(chan struct{}),
		policies:    map[types.UID]*policy{},
	}, nil
}

// SetCondition has a condition written at once, with the fields of status that
// follow from the spec. Nothing is written if status says so already, or if the
// policy has moved past the condition's ObservedGeneration, which defaults to
// the one that Lookup gives. LastTransitionTime is ignored.
func (a *Aggregator) SetCondition(key engine.Key, uid types.UID, condition metav1.Condition) {
	if entry, ok := a.lookup(key); ok && condition.ObservedGeneration == 0 {
		condition.ObservedGeneration = entry.Generation
	}
	condition.LastTransitionTime = metav1.Time{}
	condition.Message = fitMessage(condition.Message)
	a.changeCondition(key, uid, conditionChange{Condition: condition})
}

// RemoveCondition has a condition removed at once, if it is there.
func (a *Aggregator) RemoveCondition(key engine.Key, uid types.UID, conditionType string) {
	a.changeCondition(key, uid, conditionChange{Condition: metav1.Condition{Type: conditionType}, remove: true})
}

func (a *Aggregator) changeCondition(key engine.Key, uid types.UID, change conditionChange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.policy(key, uid)
	known := p.conditions[change.Type]
	switch {
	case known == nil || known.conditionChange != change:
		p.conditions[change.Type] = &wantedCondition{conditionChange: change}
		p.addTo(a.urgent)
	case !known.stored.IsZero() && time.Since(known.stored) >= a.options.Recheck:
		known.stored = time.Time{}
		p.addTo(a.routine)
	}
}
