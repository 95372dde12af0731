package webhookconfig

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

const (
	// deliveryInterval is the time between looks at an informer's store, which make no API call.
	deliveryInterval = 2 * time.Millisecond
	// deliveryTimeout is how long one reconcile waits for a lagging watch. The next one waits again.
	deliveryTimeout = 2 * time.Second
)

// awaitDelivered returns once the registrar's own watches have delivered the resource
// configurations as they were last stored.
//
// An API server calls a webhook only after a watch has told it of the configuration, and
// on a busy one that can be long after the write. It acknowledges nothing, but the same
// cache serves its watch and ours.
func (r *Registrar) awaitDelivered(ctx context.Context) error {
	for _, c := range []*managedConfiguration{r.validating, r.mutating} {
		if c.suspended || c.delivered == c.lastGood {
			continue
		}
		arrived := func(context.Context) (bool, error) { return holds(r.watched[c.name()], c.name(), c.lastGood), nil }
		if wait.PollUntilContextTimeout(ctx, deliveryInterval, deliveryTimeout, true, arrived) != nil {
			return fmt.Errorf("the webhook configuration %s is stored, but the API server's watch has not delivered it yet", c.name())
		}
		c.delivered = c.lastGood
		r.lastChange = time.Now()
	}
	return nil
}

// holds reports whether a store has a revision of a configuration, or a later one.
func holds(store cache.Store, name string, want revision) bool {
	stored, exists, _ := store.GetByKey(name) // an informer's store returns no error
	if !exists {
		return false
	}
	got := revisionOf(stored.(metav1.Object))
	return got.uid == want.uid && got.generation >= want.generation
}
