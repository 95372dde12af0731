package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Source is a typed, dynamic or metadata client for one resource.
type Source[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ListWatch reads from source, with the selectors that narrow sets if it is not
// nil. Its first list is consistent, so that a process never starts from an
// older state than its predecessor saw.
func ListWatch[List runtime.Object](source Source[List], narrow func(*metav1.ListOptions)) *cache.ListWatch {
	if narrow == nil {
		narrow = func(*metav1.ListOptions) {}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			narrow(&options)
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
			return source.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			narrow(&options)
			return source.Watch(ctx, options)
		},
	}
}

// NewInformer returns an informer over ListWatch that drops managedFields.
func NewInformer[List runtime.Object](source Source[List], example runtime.Object, narrow func(*metav1.ListOptions)) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(ListWatch(source, narrow), example, 0, cache.Indexers{})
	_ = informer.SetTransform(func(object any) (any, error) { // fails only once started
		if m, ok := object.(metav1.Object); ok {
			m.SetManagedFields(nil)
		}
		return object, nil
	})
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
