package globalcontext

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

// item is an object as the informer keeps it: it holds only the converted data.
type item struct {
	metav1.PartialObjectMetadata
	data engine.Data
}

func toItem(object any) (any, error) {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil // converted already
	}
	u.SetManagedFields(nil)
	data, err := engine.NewData(u.Object)
	converted := &item{data: data}
	converted.Namespace, converted.Name, converted.ResourceVersion = u.GetNamespace(), u.GetName(), u.GetResourceVersion()
	return converted, err
}

// resourceWatcher watches the objects of an entry.
type resourceWatcher struct {
	cluster.Source[*unstructured.UnstructuredList]
	informer cache.SharedIndexInformer
	changed  chan struct{}
	// failure is why the watch is down, if that makes the data unusable.
	failure atomic.Pointer[error]
}

// watchResource publishes an entry's objects, by namespace and name, until ctx ends.
func watchResource(ctx context.Context, e *entry, client dynamic.Interface, options Options) error {
	spec := e.spec.KubernetesResource
	resource := schema.GroupVersionResource{Group: spec.Group, Version: spec.Version, Resource: spec.Resource}
	f := &resourceWatcher{Source: client.Resource(resource).Namespace(spec.Namespace), changed: make(chan struct{}, 1)}
	f.informer = cluster.NewInformer(f, &unstructured.Unstructured{}, nil)
	_, err := f.informer.AddEventHandler(cluster.OnChange(func() { notify.Send(f.changed) }))
	if err := errors.Join(err, f.informer.SetTransform(toItem), f.informer.SetWatchErrorHandlerWithContext(f.watchFailed)); err != nil {
		return err
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { f.informer.RunWithContext(ctx) })
	for synced := f.informer.HasSyncedChecker().Done(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-synced:
			synced = nil
		case <-f.changed:
		}
		if failure := f.failure.Load(); failure != nil {
			e.fail(fmt.Errorf("spec.kubernetesResource: %w", *failure))
		} else if f.informer.HasSynced() {
			e.succeed(f.data().Within(spec.Namespace))
			notify.Pause(ctx, options.RebuildInterval)
		}
	}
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
