package scan

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"sluice.dev/sluice/internal/notify"
)

// watchSeconds ends a watch now and then, as a reflector does, in case it has
// died silently.
const watchSeconds = 600

// follow visits the objects that change, until ctx ends. It has no reflector,
// because one would hold the whole of its first list.
func (f *feed) follow(ctx context.Context) {
	retries, failure, version := f.scanner.options.backoff(), "", ""
	for first := true; ctx.Err() == nil; first = false {
		events, from, err := f.open(ctx, version)
		// A scan covers the time before a new watch, and stands in for a refused one.
		if first || err == nil && version == "" {
			f.due.add(metav1.NamespaceAll)
		}
		if err == nil {
			version, err = f.receive(ctx, events, from)
		}
		switch {
		case ctx.Err() != nil, apierrors.IsMethodNotSupported(err):
			return
		case err == nil:
			retries.Reset()
			failure = ""
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			version = ""
		case err.Error() != failure:
			failure = err.Error()
			logr.FromContextOrDiscard(ctx).Info("Cannot watch for objects to scan, and will keep trying", "reason", failure)
		}
		notify.Pause(ctx, retries.NextBackOff())
	}
}

// open starts a watch after a version, or with none from now on.
func (f *feed) open(ctx context.Context, version string) (events watch.Interface, from string, err error) {
	if version == "" {
		list, err := f.objects.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return nil, "", err
		}
		version = list.GetResourceVersion()
	}
	events, err = f.objects.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))})
	return events, version, err
}

// receive reads a watch to its end, and returns the version to go on from.
// Changes gather for a while, or until they fill a page, and only the last of
// each object is visited.
func (f *feed) receive(ctx context.Context, events watch.Interface, version string) (string, error) {
	defer events.Stop()
	changed := map[types.UID]*unstructured.Unstructured{}
	var gathered <-chan time.Time
	flush := func() {
		pace := f.scanner.newPacer()
		for _, object := range changed {
			// The scan that a failure asks for reports it, if it lasts.
			_ = f.visit(ctx, object, watched)
			pace.yield(ctx)
		}
		clear(changed)
		gathered = nil
	}
	defer flush()
	for {
		select {
		case <-ctx.Done():
			return version, nil
		case <-gathered:
			flush()
		case event, open := <-events.ResultChan():
			if !open {
				return version, nil
			}
			object, ok := event.Object.(*unstructured.Unstructured)
			if event.Type == watch.Error || !ok {
				return version, apierrors.FromObject(event.Object)
			}
			version = object.GetResourceVersion()
			switch event.Type {
			case watch.Deleted:
				delete(changed, object.GetUID())
				f.forget(object.GetUID())
			case watch.Added, watch.Modified:
				if changed[object.GetUID()] = object; int64(len(changed)) >= f.scanner.options.PageSize {
					flush()
				} else if gathered == nil {
					gathered = time.After(f.scanner.options.Delay)
				}
			}
		}
	}
}
