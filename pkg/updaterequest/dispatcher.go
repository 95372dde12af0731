// Package updaterequest turns the background work of admitted requests into
// stored UpdateRequests. It is the stage of sluice-webhook between admission and
// the background controller, and needs the UpdateRequest CRD.
//
// The work of each policy waits in a queue of its own, called a lane, which creates
// one UpdateRequest at a time. A lone trigger is therefore sent at once, and those
// that arrive meanwhile are batched into the next UpdateRequest.
package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/rest"

	"sluice.dev/sluice/internal/work/records"
	"sluice.dev/sluice/pkg/engine"
)

// Events tells a policy's owner about work that could not be stored. It must not block.
type Events interface {
	PolicyError(program *engine.Program, trigger engine.Ref, note string)
}

// Dispatcher stores background work. It runs on every replica.
type Dispatcher struct {
	options Options
	client  *records.Client
	events  Events
	queue   *queue
	backlog *backlog

	counters counters
}

// New returns a dispatcher, which stores nothing until it is run.
func New(config *rest.Config, events Events, options Options) (*Dispatcher, error) {
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("dispatch options: %w", err)
	}
	client, err := records.NewClient(config, options.Namespace)
	if err != nil {
		return nil, err
	}
	return &Dispatcher{options: options, client: client, events: events, queue: newQueue(options), backlog: newBacklog()}, nil
}

// Run stores work until ctx ends, and then for up to DrainTimeout while any is
// left. End ctx only once no more requests are served. Run is called once.
func (d *Dispatcher) Run(ctx context.Context) error {
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var group sync.WaitGroup
	group.Go(func() { d.client.WatchUnfinished(d.backlog, summarize).RunWithContext(working) })
	for range d.options.Workers {
		group.Go(func() {
			for d.storeNext(working) {
			}
		})
	}
	<-ctx.Done()
	select {
	case <-d.queue.close():
	case <-time.After(d.options.DrainTimeout):
	}
	stop()
	d.queue.ready.ShutDown()
	group.Wait()
	for _, it := range d.queue.remaining() {
		d.giveUp(ctx, it, errStopping)
	}
	return nil
}

var (
	errStopping  = errors.New("this replica is shutting down")
	errQueueFull = errors.New("too much work is waiting to be stored")
	errSlow      = errors.New("the API server did not store it in time")
)

// Dispatch returns once the work of an allowed request is stored. An error means
// that the request must be refused, and can be sent again. A policy with
// failurePolicy: Ignore gives a warning instead, and its work is stored later:
// from the queue, or by catching up if there is no room in that.
// A dry run dispatches nothing.
func (d *Dispatcher) Dispatch(ctx context.Context, req *engine.Request, work []engine.Work) (warnings []string, err error) {
	if len(work) == 0 || req.Attributes().DryRun {
		return nil, nil
	}
	items := make([]*item, 0, len(work))
	defer func() {
		if err != nil {
			for _, it := range items {
				it.cancelled.Store(true)
			}
		}
	}()

	var awaited []*item
	for _, w := range work {
		it := newItem(req, w)
		if d.options.Username != "" && req.Attributes().User.Username == d.options.Username {
			it.trigger.OwnWrite = strings.Clone(req.Attributes().Resource.GroupResource().String())
		}
		items = append(items, it)
		queued, cause := d.enqueue(it)
		if cause == nil {
			awaited = append(awaited, it)
			continue
		}
		warning, err := d.notStored(ctx, it, cause, queued)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, warning)
	}
	if d.options.Wait == 0 {
		return warnings, nil
	}
	waiting, cancel := context.WithTimeout(ctx, d.options.Wait)
	defer cancel()
	for _, it := range awaited {
		result := it.await(waiting)
		if result.err == nil {
			continue
		}
		warning, err := d.notStored(ctx, it, result.err, result.willRetry)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, warning)
	}
	return warnings, nil
}

// notStored counts and reports an item that was not stored in time. It returns a
// warning for the requester if the policy fails open, and otherwise the error that
// refuses the request.
func (d *Dispatcher) notStored(ctx context.Context, it *item, cause error, willRetry bool) (warning string, err error) {
	var note string
	switch {
	case !it.program.FailOpen:
		note = "background work could not be stored, so the request was refused; try again"
		d.counters.refused.Add(1)
	case willRetry:
		note = "background work is delayed"
		d.counters.delayed.Add(1)
	default:
		note = d.countDropped(it)
	}
	// The API server drops a warning that has a newline.
	note += ": " + strings.Join(strings.Fields(cause.Error()), " ")
	d.report(ctx, it, note)
	message := fmt.Sprintf("policy %s: %s", it.program.Key, note)
	if it.program.FailOpen {
		return message, nil
	}
	return "", errors.New(message)
}

// enqueue returns an error if an item cannot be stored now, and says whether it
// was queued all the same.
func (d *Dispatcher) enqueue(it *item) (queued bool, err error) {
	key := laneKey{program: it.program, requestType: it.requestType, retryForever: it.program.FailOpen || d.options.Wait == 0}
	// Refusing these could keep the backlog from ever shrinking.
	exempt := it.trigger.Operation == admissionv1.Delete || it.trigger.OwnWrite != ""
	scope := capScope{it.program.UID, it.trigger.Namespace}
	if !exempt && d.atCap(scope) {
		err = fmt.Errorf("the policy has reached its cap of %d pending triggers here", d.options.MaxPending)
		if !it.program.FailOpen {
			return false, err
		}
		key.overCap = true
		key.scope = scope
		it.answered.Store(true)
	}
	it.noWaiter = d.options.Wait == 0
	it.mayUseReserve = it.program.FailOpen && !it.recoverable
	if err := d.queue.add(key, it); err != nil {
		return false, err
	}
	return true, err
}

func (d *Dispatcher) atCap(s capScope) bool { return d.backlog.pending(s) >= d.options.MaxPending }
