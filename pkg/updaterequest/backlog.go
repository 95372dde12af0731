package updaterequest

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// scope is what the cap on pending work applies to.
type scope struct {
	policy    types.UID
	namespace string
}

// summary is all that is cached of an UpdateRequest: a scope for each pending trigger.
type summary struct {
	metav1.ObjectMeta
	pending []scope
}

func summarize(object any) (any, error) {
	request, ok := object.(*sluicev1.UpdateRequest)
	if !ok {
		return object, nil
	}
	s := &summary{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name, ResourceVersion: request.ResourceVersion}}
	for i, trigger := range request.Spec.Triggers {
		if i >= len(request.Status.Triggers) || request.Status.Triggers[i].State == sluicev1.Pending {
			s.pending = append(s.pending, scope{request.Spec.Policy.UID, trigger.Namespace})
		}
	}
	return s, nil
}

// backlog counts the pending triggers that all replicas have stored. It follows
// a watch, so a cap can be passed by what is in flight.
type backlog struct {
	mu sync.RWMutex
	// counted is by request name. A delete event may show a later state than was counted.
	counted map[string][]scope
	counts  map[scope]int
}

func newBacklog() *backlog { return &backlog{counted: map[string][]scope{}, counts: map[scope]int{}} }

func (b *backlog) pending(s scope) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.counts[s]
}

func (b *backlog) OnAdd(object any, _ bool) { b.OnUpdate(nil, object) }

func (b *backlog) OnUpdate(_, object any) {
	if request, ok := object.(*summary); ok {
		b.set(request.Name, request.pending)
	}
}

func (b *backlog) OnDelete(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		b.set(name.Name, nil)
	}
}

func (b *backlog) set(name string, pending []scope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.counted[name] {
		if b.counts[s]--; b.counts[s] == 0 {
			delete(b.counts, s)
		}
	}
	for _, s := range pending {
		b.counts[s]++
	}
	if b.counted[name] = pending; len(pending) == 0 {
		delete(b.counted, name)
	}
}
