package globalcontext

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/jsonsize"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// evictedWait is how long an entry that did not fit waits to try again. It is long, since
// each try reads as much as the budget holds.
const evictedWait = 10 * time.Minute

// item is an object as the informer keeps it: it holds only the converted data.
type item struct {
	metav1.PartialObjectMetadata
	data engine.Data
}

// resourceWatcher watches the objects of an entry.
type resourceWatcher struct {
	cluster.Source[*unstructured.UnstructuredList]
	informer cache.SharedIndexInformer
	share    *share
	changed  chan struct{}
	// failure is why the watch is down, if that makes the data unusable.
	failure atomic.Pointer[error]
}

// watchResource keeps an entry's objects current until ctx ends. While they do not
// fit in the budget, the entry fails and holds none.
func (s *Store) watchResource(ctx context.Context, e *entry) error {
	for ctx.Err() == nil {
		watching, evict := context.WithCancelCause(ctx)
		share := s.budget.open(evict)
		err := s.publishObjects(watching, e, share)
		share.close()
		evict(nil)
		if err != nil || ctx.Err() != nil {
			return err
		}
		evicted := fmt.Errorf("spec.kubernetesResource: %w", context.Cause(watching))
		logr.FromContextOrDiscard(ctx).Error(evicted, "Dropped the objects of a GlobalContextEntry")
		e.fail(evicted)
		notify.Pause(ctx, evictedWait)
	}
	return nil
}

// publishObjects publishes an entry's objects, by namespace and name, until ctx ends.
func (s *Store) publishObjects(ctx context.Context, e *entry, share *share) error {
	spec := e.spec.KubernetesResource
	resource := schema.GroupVersionResource{Group: spec.Group, Version: spec.Version, Resource: spec.Resource}
	f, err := newResourceWatcher(s.cluster.Dynamic().Resource(resource).Namespace(spec.Namespace), share)
	if err != nil {
		return err
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { f.informer.RunWithContext(ctx) })
	for synced := f.informer.HasSyncedChecker().Done(); ; {
		select {
		case <-ctx.Done():
		case <-synced:
			synced = nil
			share.markInUse()
		case <-f.changed:
		}
		switch failure := f.failure.Load(); {
		case ctx.Err() != nil:
			return nil
		case failure != nil:
			e.fail(fmt.Errorf("spec.kubernetesResource: %w", *failure))
		case f.informer.HasSynced():
			e.succeed(f.data().Within(spec.Namespace))
			notify.Pause(ctx, s.options.RebuildInterval)
		}
	}
}

func newResourceWatcher(objects dynamic.ResourceInterface, share *share) (*resourceWatcher, error) {
	f := &resourceWatcher{Source: objects, share: share, changed: make(chan struct{}, 1)}
	source := cluster.TransformPages(cluster.ListWatch(f, nil), f.toItem)
	f.informer = cache.NewSharedIndexInformer(source, &unstructured.Unstructured{}, 0, cache.Indexers{})
	_, err := f.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { notify.Send(f.changed) },
		UpdateFunc: f.updated,
		DeleteFunc: f.deleted,
	})
	return f, errors.Join(err, f.informer.SetTransform(f.toItem), f.informer.SetWatchErrorHandlerWithContext(f.watchFailed))
}

// toItem converts and counts an object as it arrives, so that a list ends as soon as it is too long.
func (f *resourceWatcher) toItem(object any) (any, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil // converted already
	}
	u.SetManagedFields(nil)
	f.share.put(u.GetUID(), int64(jsonsize.InEngine(u.Object)))
	data, err := engine.NewData(u.Object)
	converted := &item{data: data}
	converted.Namespace, converted.Name = u.GetNamespace(), u.GetName()
	converted.UID, converted.ResourceVersion = u.GetUID(), u.GetResourceVersion()
	return converted, err
}

func (f *resourceWatcher) updated(before, after any) {
	// A new list shows an object that was deleted and created again as an update.
	if replaced := before.(*item).UID; replaced != after.(*item).UID {
		f.share.put(replaced, 0)
	}
	notify.Send(f.changed)
}

func (f *resourceWatcher) deleted(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if gone, ok := object.(*item); ok {
		f.share.put(gone.UID, 0)
	}
	notify.Send(f.changed)
}

// Watch starts a watch, and clears the failure if that succeeds.
func (f *resourceWatcher) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	w, err := f.Source.Watch(ctx, options)
	if err == nil && f.failure.Swap(nil) != nil {
		notify.Send(f.changed)
	}
	return w, err
}

// watchFailed lets loaded data outlast an outage, but not the loss of the
// resource or of the right to read it.
func (f *resourceWatcher) watchFailed(ctx context.Context, _ *cache.Reflector, err error) {
	if ctx.Err() != nil {
		return
	}
	logr.FromContextOrDiscard(ctx).Error(err, "Failed to watch the objects of a GlobalContextEntry")
	if !f.informer.HasSynced() || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		f.failure.Store(&err)
		notify.Send(f.changed)
	}
}

func (f *resourceWatcher) data() engine.Data {
	objects := f.informer.GetStore().List()
	slices.SortFunc(objects, func(x, y any) int {
		a, b := x.(*item), y.(*item)
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	items := make([]engine.Data, len(objects))
	for i, object := range objects {
		items[i] = object.(*item).data
	}
	return engine.ListData(items)
}
