package cleanup

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/pkg/engine"
)

// expiryWorkers keeps a few slow deletes from holding up the others.
const expiryWorkers = 4

// Expirer deletes the objects whose TTL label has expired.
type Expirer struct {
	cluster      *cluster.Client
	account      *Account
	exemptions   Exemptions
	meter        Meter
	pace         *rate.Limiter
	kindsChanged <-chan struct{}

	// mu guards watches.
	mu      sync.Mutex
	watches map[engine.APIResource]*labelWatch
}

// objectKey names a labelled object.
type objectKey struct {
	resource engine.APIResource
	name     cache.ObjectName
}

// expiryQueue holds each labelled object at most once, until it is due.
type expiryQueue = workqueue.TypedRateLimitingInterface[objectKey]

// NewExpirer returns an Expirer, which does nothing until it is run.
func NewExpirer(client *cluster.Client, account *Account, exemptions Exemptions, meter Meter) *Expirer {
	return &Expirer{
		cluster:      client,
		account:      account,
		exemptions:   exemptions,
		meter:        meter,
		pace:         newPace(),
		kindsChanged: client.Subscribe(),
		watches:      map[engine.APIResource]*labelWatch{},
	}
}

// Run deletes expired objects until ctx ends. It may be called again once it has returned.
func (e *Expirer) Run(ctx context.Context) error {
	queue := newQueue[objectKey](clock.RealClock{})
	var workers sync.WaitGroup
	for range expiryWorkers {
		workers.Go(func() { work(ctx, queue, e.expire) })
	}
	e.followGrants(ctx, queue)
	queue.ShutDown()
	workers.Wait()
	return nil
}

// expire deletes an object if it is due. Otherwise it returns how long that takes, or 0 for never.
func (e *Expirer) expire(ctx context.Context, key objectKey) (time.Duration, error) {
	object := e.cached(key)
	if object == nil || object.DeletionTimestamp != nil || e.exemptions.cover(key.resource.Kind, object) {
		return 0, nil
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", key.resource.Kind.Kind, "object", key.name.String(), "ttl", object.Labels[TTLLabel])
	expires, propagation, err := readLabel(object)
	if err != nil {
		log.V(1).Info("A TTL label deletes nothing", "reason", err.Error())
		return 0, nil
	}
	if wait := time.Until(expires); wait > 0 {
		return wait, nil
	}
	if err := e.pace.Wait(ctx); err != nil {
		return 0, err
	}
	err = e.account.delete(ctx, key.resource.Resource, object, propagation)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return 0, nil // The watch brings the object's newer state.
	}
	e.meter.Attempted(Attempt{Resource: key.resource, Namespace: object.Namespace, Propagation: propagation, Failed: err != nil})
	if err == nil {
		log.Info("Deleted an object whose TTL had expired")
	}
	return 0, err
}

// readLabel returns when and how a labelled object is to be deleted.
func readLabel(object metav1.Object) (time.Time, *metav1.DeletionPropagation, error) {
	expires, err := expiry(object.GetLabels()[TTLLabel], object.GetCreationTimestamp().Time)
	if err != nil {
		return time.Time{}, nil, err
	}
	propagation, err := propagationOf(object)
	return expires, propagation, err
}

// cached returns a labelled object as its watch last saw it, or nil.
func (e *Expirer) cached(key objectKey) *metav1.PartialObjectMetadata {
	e.mu.Lock()
	defer e.mu.Unlock()
	watch := e.watches[key.resource]
	if watch == nil {
		return nil
	}
	stored, _, _ := watch.store.GetByKey(key.name.String())
	object, _ := stored.(*metav1.PartialObjectMetadata)
	return object
}

// String names the object in the log.
func (k objectKey) String() string { return k.resource.Kind.Kind + " " + k.name.String() }
