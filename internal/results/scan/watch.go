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

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/jsonsize"
	"sluice.dev/sluice/internal/notify"
)

// watchSeconds ends a watch now and then, as a reflector does, in case it has
// died silently.
const watchSeconds = 600

// watchChanges visits the objects that change, until ctx ends. It uses no reflector,
// because that would hold the whole of its first list. Nor does it use a RetryWatcher,
// which retries every second without backoff, even where a kind cannot be watched or
// the resource version will never be served.
func (k *kindScanner) watchChanges(ctx context.Context) {
	failures, lastFailure := 0, ""
	version := "" // empty until there is a resource version to resume from
	for first := true; ctx.Err() == nil; first = false {
		events, from, err := k.startWatch(ctx, version)
		// A scan finds what changed before a new watch began. The first scan is due even
		// if the watch was refused.
		if first || err == nil && version == "" {
			k.due.add(metav1.NamespaceAll)
		}
		if err == nil {
			version, err = k.receive(ctx, events, from)
		}
		switch {
		case ctx.Err() != nil, apierrors.IsMethodNotSupported(err):
			return
		case err == nil:
			failures, lastFailure = 0, ""
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			version = ""
		case err.Error() != lastFailure:
			lastFailure = err.Error()
			logr.FromContextOrDiscard(ctx).Info("Cannot watch for objects to scan, and will keep trying", "reason", lastFailure)
		}
		notify.Pause(ctx, k.scanner.options.retryDelay(failures))
		failures++
	}
}

// startWatch starts a watch after a version, or with none from now on.
func (k *kindScanner) startWatch(ctx context.Context, version string) (events watch.Interface, from string, err error) {
	if version == "" {
		list, err := k.objects.List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return nil, "", err
		}
		version = list.GetResourceVersion()
	}
	events, err = k.objects.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))})
	return events, version, err
}

// receive reads a watch to its end, and returns the version to go on from.
// Changes gather for a while, or until they fill a page, and only the last of
// each object is visited.
func (k *kindScanner) receive(ctx context.Context, events watch.Interface, version string) (string, error) {
	defer events.Stop()
	changed := map[types.UID]*unstructured.Unstructured{}
	changedBytes := 0
	var gathered <-chan time.Time
	flush := func() {
		pace := k.scanner.newPacer()
		for _, object := range changed {
			// A failure makes a scan due, which logs it if it lasts.
			_ = k.visit(ctx, object, watched)
			pace.yield(ctx)
		}
		clear(changed)
		changedBytes = 0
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
				k.forget(object.GetUID())
			case watch.Added, watch.Modified:
				changed[object.GetUID()] = object
				changedBytes += jsonsize.AsText(object.Object)
				if int64(len(changed)) >= k.scanner.options.PageSize || changedBytes >= cluster.PageBytes {
					flush()
				} else if gathered == nil {
					gathered = time.After(k.scanner.options.Delay)
				}
			}
		}
	}
}
