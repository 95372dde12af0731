package cleanup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/pkg/engine"
)

const (
	// grantsPause makes one change of a burst of them, and lets the authorizer see it.
	grantsPause = time.Second
	// grantsRecheck is when the rights are read again, after a failure or for an API
	// server whose authorizer lagged behind a change.
	grantsRecheck = 5 * time.Second
	// grantsResync bounds how long a change can go unnoticed if both readings missed it.
	grantsResync = 10 * time.Minute
)

// labelWatch holds the labelled objects of one resource.
type labelWatch struct {
	store cache.Store
	stop  context.CancelFunc
}

// Watched returns the resources whose labels take effect now.
func (e *Expirer) Watched() []engine.APIResource {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.watches))
}

// followGrants watches each resource that the account may clean up, until ctx ends. It
// reads the account's rights when roles, bindings or kinds have changed.
func (e *Expirer) followGrants(ctx context.Context, queue expiryQueue) {
	var informers sync.WaitGroup
	defer informers.Wait()
	rolesChanged := make(chan struct{}, 1)
	for _, resource := range []string{"clusterroles", "clusterrolebindings"} {
		informer := e.cluster.NameInformer(rbacv1.SchemeGroupVersion.WithResource(resource), func() { notify.Send(rolesChanged) })
		informers.Go(func() { informer.RunWithContext(ctx) })
	}
	start := func(resource engine.APIResource) *labelWatch {
		ctx, stop := context.WithCancel(ctx)
		informer := e.labelInformer(resource, queue, stop)
		informers.Go(func() { informer.RunWithContext(ctx) })
		return &labelWatch{informer.GetStore(), stop}
	}
	defer e.setWatches(nil, start)

	for wait := grantsRecheck; ctx.Err() == nil; {
		if resources, err := e.grantedResources(ctx); err == nil {
			e.setWatches(resources, start)
		} else if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell which resources the TTL label applies to")
			wait = grantsRecheck
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
			wait = grantsResync
			continue
		case <-rolesChanged:
		case <-e.kindsChanged:
		}
		wait = grantsRecheck
		notify.Pause(ctx, grantsPause)
	}
}

// grantedResources returns the resources that the account may clean up, each in its preferred version.
func (e *Expirer) grantedResources(ctx context.Context) (sets.Set[engine.APIResource], error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	granted, err := e.account.grants(ctx)
	if err != nil {
		return nil, err
	}
	catalog, err := e.cluster.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	resources, seen := sets.New[engine.APIResource](), sets.New[schema.GroupResource]()
	for _, r := range catalog.Resolve(engine.ParseKindSelector("*")) {
		name := r.Resource.GroupResource()
		if r.Subresource != "" || seen.Has(name) {
			continue
		}
		seen.Insert(name)
		if len(granted.missingForLabel(name)) == 0 && !e.exemptions.Filter.ExemptsKind(r.Kind) {
			resources.Insert(r.APIResource)
		}
	}
	return resources, nil
}

// setWatches starts and stops watches, so that the wanted resources have one.
func (e *Expirer) setWatches(wanted sets.Set[engine.APIResource], start func(engine.APIResource) *labelWatch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for resource, watch := range e.watches {
		if !wanted.Has(resource) {
			watch.stop()
			delete(e.watches, resource)
		}
	}
	for resource := range wanted {
		if e.watches[resource] == nil {
			e.watches[resource] = start(resource)
		}
	}
}

// labelInformer queues a resource's labelled objects whenever they change. It calls stop
// if the resource cannot be watched, as a wildcard grant covers some that cannot.
func (e *Expirer) labelInformer(resource engine.APIResource, queue expiryQueue, stop func()) cache.SharedIndexInformer {
	labelled := cluster.ListWatch(e.account.client.Metadata().Resource(resource.Resource),
		func(options *metav1.ListOptions) { options.LabelSelector = TTLLabel })
	informer := cluster.NewTransformingInformer(labelled, &metav1.PartialObjectMetadata{}, expiryFields)
	add := func(object any) { queue.Add(objectKey{resource, cache.MetaObjectToName(object.(metav1.Object))}) }
	// Neither fails before the informer has started.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, object any) { add(object) }})
	_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
		if apierrors.IsMethodNotSupported(err) {
			stop()
			return
		}
		cache.DefaultWatchErrorHandler(ctx, reflector, err)
	})
	return informer
}

// expiryFields drops the metadata that does not bear on an object's expiry.
func expiryFields(object any) (any, error) {
	m, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object, nil
	}
	kept := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
		Labels: map[string]string{TTLLabel: m.Labels[TTLLabel]},
	}
	if value, set := m.Annotations[propagationAnnotation]; set {
		kept.Annotations = map[string]string{propagationAnnotation: value}
	}
	m.ObjectMeta = kept
	return m, nil
}
