package updaterequest

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// capScope is what Options.MaxPending applies to: one policy in one namespace.
type capScope struct {
	policy    types.UID
	namespace string
}

// summary is all that is cached of an UpdateRequest: a scope for each pending
// trigger, and the number that failed.
type summary struct {
	metav1.ObjectMeta
	pending []capScope
	failed  int
}

func summarize(object any) (any, error) {
	request, ok := object.(*sluicev1.UpdateRequest)
	if !ok {
		return object, nil
	}
	s := &summary{ObjectMeta: metav1.ObjectMeta{
		Namespace: request.Namespace, Name: request.Name, ResourceVersion: request.ResourceVersion, CreationTimestamp: request.CreationTimestamp,
	}}
	for i, trigger := range request.Spec.Triggers {
		if i >= len(request.Status.Triggers) || request.Status.Triggers[i].State == sluicev1.Pending {
			s.pending = append(s.pending, capScope{request.Spec.Policy.UID, trigger.Namespace})
		} else if request.Status.Triggers[i].State == sluicev1.Failed {
			s.failed++
		}
	}
	return s, nil
}

// backlog counts the pending triggers that all replicas have stored. It follows
// a watch, so a cap can be passed by what is in flight.
type backlog struct {
	mu sync.RWMutex
	// counted is by request name. A delete event may show a later state than was counted.
	counted map[string]*summary
	counts  map[capScope]int
}

func newBacklog() *backlog {
	return &backlog{counted: map[string]*summary{}, counts: map[capScope]int{}}
}

func (b *backlog) pending(s capScope) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.counts[s]
}

// totals counts triggers, and finds when the oldest request with a pending one was created.
func (b *backlog) totals() (pending, failed int, oldest time.Time) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, request := range b.counted {
		pending += len(request.pending)
		failed += request.failed
		if created := request.CreationTimestamp.Time; len(request.pending) > 0 && (oldest.IsZero() || created.Before(oldest)) {
			oldest = created
		}
	}
	return pending, failed, oldest
}

func (b *backlog) OnAdd(object any, _ bool) { b.OnUpdate(nil, object) }

func (b *backlog) OnUpdate(_, object any) {
	if request, ok := object.(*summary); ok {
		b.set(request.Name, request)
	}
}

func (b *backlog) OnDelete(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		b.set(name.Name, &summary{})
	}
}

func (b *backlog) set(name string, request *summary) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old := b.counted[name]; old != nil {
		for _, s := range old.pending {
			b.counts[s]--
			if b.counts[s] == 0 {
				delete(b.counts, s)
			}
		}
	}
	for _, s := range request.pending {
		b.counts[s]++
	}
	b.counted[name] = request
	if len(request.pending)+request.failed == 0 {
		delete(b.counted, name)
	}
}
