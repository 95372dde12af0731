package cluster

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// errListExpired replaces the API server's 410 Expired, so that a reflector starts its list
// again. After a 410, client-go's pager asks for all objects at once and ignores the
// continue token of the reply. It would mistake our first page for the whole list.
var errListExpired = errors.New("the list expired before its last page was read")

// Source is a typed, dynamic or metadata client for one resource.
type Source[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ListWatch reads from source, with the selectors that narrow sets if it is not
// nil. Its lists are consistent, so that a process never starts from an older state
// than its predecessor saw. They come in pages of at most PageBytes.
func ListWatch[List runtime.Object](source Source[List], narrow func(*metav1.ListOptions)) *cache.ListWatch {
	if narrow == nil {
		narrow = func(*metav1.ListOptions) {}
	}
	list := withinBytes(source.List, PageBytes)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			narrow(&options)
			// A reflector sets no limit if its last list had only one page. Beside a limit, a
			// resource version would mean exactly that version, so none is sent.
			options.ResourceVersion, options.Limit = "", LargePageSize
			page, err := list(ctx, options)
			if apierrors.IsResourceExpired(err) {
				return nil, errListExpired
			}
			return page, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			narrow(&options)
			return source.Watch(ctx, options)
		},
	}
}

// TransformPages applies a transform to each page of source's lists, as it arrives. The
// transform must return a runtime.Object, and must leave its own results as they are.
//
// A reflector transforms objects one by one only if the API server can stream a list.
// Otherwise it holds the whole list first, which can take many times the memory.
func TransformPages(source *cache.ListWatch, transform cache.TransformFunc) *cache.ListWatch {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		head, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		transformed := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: head.GetResourceVersion(), Continue: head.GetContinue()}}
		return transformed, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			result, err := transform(item)
			if err == nil {
				transformed.Items = append(transformed.Items, result.(runtime.Object))
			}
			return err
		})
	}
	return &cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: source.WatchWithContext}
}

// NewInformer returns an informer over ListWatch that drops managedFields.
func NewInformer[List runtime.Object](source Source[List], example runtime.Object, narrow func(*metav1.ListOptions)) cache.SharedIndexInformer {
	return NewTransformingInformer(ListWatch(source, narrow), example, func(object any) (any, error) {
		if m, ok := object.(metav1.Object); ok {
			m.SetManagedFields(nil)
		}
		return object, nil
	})
}

// NewTransformingInformer returns an informer that keeps only what a transform makes of each
// object, also while it lists. The transform is as for [TransformPages].
func NewTransformingInformer(source *cache.ListWatch, example runtime.Object, transform cache.TransformFunc) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(TransformPages(source, transform), example, 0, cache.Indexers{})
	_ = informer.SetTransform(transform) // fails only once started
	return informer
}

// OnChange returns a handler that calls changed for every event.
func OnChange(changed func()) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		UpdateFunc: func(_, _ any) { changed() },
		DeleteFunc: func(any) { changed() },
	}
}
