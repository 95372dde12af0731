package requests

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

const (
	// The lists in a request's status are cut to these totals, which keep it
	// under 256 KiB however many objects a trigger reaches.
	maxGenerated = 200
	maxPatched   = 1000

	// nameDigits makes the name of a resync's UpdateRequest as long as any other's.
	nameDigits = 16

	// flushTimeout is the time for the last writes, when the controller stops.
	flushTimeout = 2 * time.Second
)

func (t *Tracker) writeNext(ctx context.Context) bool {
	r, shutdown := t.writes.Get()
	if shutdown {
		return false
	}
	defer t.writes.Done(r)
	if err := t.write(ctx, r); err == nil {
		t.writes.Forget(r)
	} else if ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot write the state of an UpdateRequest", "name", r.name)
		t.writes.AddRateLimited(r)
	}
	return true
}

// flush spares the next leader from repeating work that is done.
func (t *Tracker) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(t.options.Workers)
	for _, r := range slices.Collect(maps.Values(t.requests)) {
		group.Go(func() error { return t.write(ctx, r) })
	}
	if err := group.Wait(); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot write the state of every UpdateRequest; some work will be repeated")
	}
}

// write stores a request's state, if that has changed.
func (t *Tracker) write(ctx context.Context, r *request) error {
	t.mu.Lock()
	needed := r.dirty && (r.storage != notStored || t.worthStoring(r))
	r.dirty = false
	if !needed {
		t.mu.Unlock()
		return nil
	}
	if r.storage == notStored {
		r.name, r.storage = "ur-"+utilrand.String(nameDigits), maybeStored
		t.requests[r.name] = r
	}
	status, finished, first := summarize(r.progress), r.finished(), r.progress[0]
	create := r.storage == maybeStored && !finished
	t.mu.Unlock()

	var err error
	if create {
		err = t.create(ctx, r, first, status)
	} else {
		err = t.patch(ctx, r, status, finished)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.requests[r.name] != r:
	case err != nil:
		r.dirty = true
	case create:
		r.storage = stored
	case r.storage == maybeStored:
		t.forget(r.name) // it may never have been stored, and then no event says that it has finished
	}
	return err
}

// worthStoring reports whether a resync's failure needs an UpdateRequest. That of a
// whole policy has no trigger, and a key whose requests fail too is visible already.
func (t *Tracker) worthStoring(r *request) bool {
	key := slot{request: r}.key()
	failedRequest := func(s slot) bool { return !s.isResync() && s.progress().Status.State == sluicev1.Failed }
	return !r.finished() && r.progress[0].Status.Message != "" && !key.WholePolicy() && !slices.ContainsFunc(t.open[key], failedRequest)
}

// create stores the UpdateRequest of a failed resync.
func (t *Tracker) create(ctx context.Context, r *request, progress Progress, status sluicev1.UpdateRequestStatus) error {
	ur := &sluicev1.UpdateRequest{Spec: *r.spec.DeepCopy(), Status: status}
	trigger := &ur.Spec.Triggers[0]
	trigger.Cause = progress.Cause.String()
	ur.Spec.Type = cmp.Or(progress.FailedType, sluicev1.Generate)
	ur.Name, ur.Labels = r.name, records.Labels(ur.Spec.Policy, &trigger.ObjectReference)
	ur.Labels[sluicev1.LabelRequestType] = string(ur.Spec.Type)
	_, err := t.client.Requests.Create(ctx, ur, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // an earlier attempt got no answer
		return t.patch(ctx, r, status, false)
	}
	return err
}

// patch stores the state of a request, and labels one that is finished.
func (t *Tracker) patch(ctx context.Context, r *request, status sluicev1.UpdateRequestStatus, finished bool) error {
	metadata := map[string]any{}
	if r.uid != "" {
		metadata["uid"] = r.uid
	}
	if finished {
		metadata["labels"] = sluicev1.FinishedLabels(time.Now())
	}
	patch, err := json.Marshal(map[string]any{"metadata": metadata, "status": map[string]any{
		"state": status.State, "message": status.Message, "done": status.Done, "triggers": status.Triggers,
	}})
	if err != nil {
		return err
	}
	requests := t.client.Requests
	err = requests.GetClient().Patch(types.MergePatchType).Namespace(requests.GetNamespace()).
		Resource(sluicev1.UpdateRequestResource.Resource).Name(r.name).Body(patch).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if finished && r.spec.HasSecret() {
		// If this fails, the garbage collector removes it with the request.
		return t.client.DeleteSecret(ctx, r.name)
	}
	return nil
}

// summarize returns the status to store, with its lists cut to their limits.
func summarize(progress []Progress) sluicev1.UpdateRequestStatus {
	var status sluicev1.UpdateRequestStatus
	generated, patched := maxGenerated, maxPatched
	for _, p := range progress {
		trigger := p.Status
		trigger.GeneratedResources = take(trigger.GeneratedResources, &generated)
		trigger.Progress = slices.Clone(trigger.Progress)
		for i := range trigger.Progress {
			trigger.Progress[i].Patched = take(trigger.Progress[i].Patched, &patched)
		}
		status.Triggers = append(status.Triggers, trigger)
	}
	status.Summarize()
	return status
}

// take returns as much of a list as a budget allows, and charges for it.
func take[T any](list []T, budget *int) []T {
	list = list[:min(len(list), *budget)]
	*budget -= len(list)
	return list
}

// sweep removes finished requests, all that are due with one call.
func (t *Tracker) sweep(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		finishedBefore := min(time.Now().Add(-t.options.Retention).Unix(), t.options.Checkpoint().Unix())
		if finishedBefore < 0 {
			return // the checkpoint is not known yet
		}
		due := fmt.Sprintf("%s<%d", sluicev1.LabelFinishedAt, finishedBefore)
		found, err := t.client.Requests.List(ctx, metav1.ListOptions{LabelSelector: due, Limit: 1})
		if err == nil && (len(found.Items) > 0 || found.Continue != "") {
			err = t.client.Requests.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: due})
		}
		if err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove finished UpdateRequests")
		}
	}, max(t.options.Retention/2, time.Second)) // the label counts in seconds
}
