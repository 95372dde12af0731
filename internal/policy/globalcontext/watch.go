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
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/jsonsize"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// item is an object as the informer keeps it: it holds only the converted data.
type item struct {
	metav1.PartialObjectMetadata
	data  engine.Data
	bytes int64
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

// watchResource keeps an entry's objects current until ctx ends.
func (s *Store) watchResource(ctx context.Context, e *entry, share *share) error {
	spec := e.spec.KubernetesResource
	resource := schema.GroupVersionResource{Group: spec.Group, Version: spec.Version, Resource: spec.Resource}
	f, err := newResourceWatcher(s.cluster.Dynamic().Resource(resource).Namespace(spec.Namespace), share)
	if err != nil {
		return err
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { f.informer.RunWithContext(ctx) })
	f.publish(ctx, e, s.options.RebuildInterval)
	return nil
}

func newResourceWatcher(objects dynamic.ResourceInterface, share *share) (*resourceWatcher, error) {
	f := &resourceWatcher{Source: objects, share: share, changed: make(chan struct{}, 1)}
	f.informer = cluster.NewTransformingInformer(cluster.ListWatch(f, nil), &unstructured.Unstructured{}, f.toItem)
	_, err := f.informer.AddEventHandler(cluster.OnChange(func() { notify.Send(f.changed) }))
	return f, errors.Join(err, f.informer.SetWatchErrorHandlerWithContext(f.watchFailed))
}

// publish gives an entry its objects, at most once in an interval, until ctx ends.
func (f *resourceWatcher) publish(ctx context.Context, e *entry, interval time.Duration) {
	for synced := f.informer.HasSyncedChecker().Done(); ; {
		select {
		case <-ctx.Done():
			return
		case <-synced:
			synced = nil
		case <-f.changed:
		}
		if failure := f.failure.Load(); failure != nil {
			e.fail(fmt.Errorf("spec.kubernetesResource: %w", *failure))
		} else if f.informer.HasSynced() {
			data, bytes := f.data()
			e.succeed(ctx, f.share, data.Within(e.spec.KubernetesResource.Namespace), bytes)
			notify.Pause(ctx, interval)
		}
	}
}

// toItem converts and counts an object as it arrives, so that a list ends as soon as it is too long.
func (f *resourceWatcher) toItem(object any) (any, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil // converted already
	}
	u.SetManagedFields(nil)
	data, err := engine.NewData(u.Object)
	converted := &item{data: data, bytes: int64(jsonsize.InEngine(u.Object))}
	converted.Namespace, converted.Name, converted.ResourceVersion = u.GetNamespace(), u.GetName(), u.GetResourceVersion()
	f.share.arrive(converted.bytes)
	return converted, err
}

// List reads a page, and tells the share if that starts a list.
func (f *resourceWatcher) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if options.Continue == "" {
		f.share.forgetArrivals()
	}
	return f.Source.List(ctx, options)
}

// Watch starts a watch, and clears the failure if that succeeds. A watch may stand in for a list.
func (f *resourceWatcher) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if ptr.Deref(options.SendInitialEvents, false) {
		f.share.forgetArrivals()
	}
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

// data returns the objects by namespace and name, and their size.
func (f *resourceWatcher) data() (_ engine.Data, bytes int64) {
	objects := f.informer.GetStore().List()
	slices.SortFunc(objects, func(x, y any) int {
		a, b := x.(*item), y.(*item)
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	items := make([]engine.Data, len(objects))
	for i, object := range objects {
		items[i] = object.(*item).data
		bytes += object.(*item).bytes
	}
	return engine.ListData(items), bytes
}
