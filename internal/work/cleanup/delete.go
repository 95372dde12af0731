package cleanup

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// deletesPerSecond clears 20,000 objects in under four minutes, and leaves the API
	// server, the webhooks and the garbage collector room for other work.
	deletesPerSecond = 100
	// callTimeout is the API server's own limit for a request.
	callTimeout = time.Minute
)

// newPace returns the limiter that deletes wait for.
func newPace() *rate.Limiter { return rate.NewLimiter(deletesPerSecond, deletesPerSecond/10) }

// Filter says which objects are exempt from cleanup.
type Filter interface {
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
	ExemptsKind(kind schema.GroupVersionKind) bool
}

// Attempt is a delete that was made, or a failure on the way to one.
type Attempt struct {
	// Policy is zero for the TTL label.
	Policy      engine.Key
	Resource    engine.APIResource
	Namespace   string
	Propagation *metav1.DeletionPropagation
	Failed      bool
}

// Meter counts attempts. It must not block.
type Meter interface {
	Attempted(attempt Attempt)
}

// delete deletes an object, unless it has been changed or replaced. That is a Conflict.
func (a *Account) delete(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object, propagation *metav1.DeletionPropagation) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return a.client.Metadata().Resource(resource).Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())},
		PropagationPolicy: propagation,
	})
}
