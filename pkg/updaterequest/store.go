package updaterequest

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// batch is the items that become one UpdateRequest.
type batch struct {
	items   []*item
	request *sluicev1.UpdateRequest
	secrets map[string][]byte
	// reported says that the policy has been told of a delay.
	reported bool
	// tried says that any further attempt is a retry.
	tried bool
}

func newBatch(items []*item) *batch {
	first := items[0]
	request := &sluicev1.UpdateRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "ur-" + strings.ToLower(rand.Text()[:16])},
		Spec: sluicev1.UpdateRequestSpec{
			Policy: records.Policy(first.program), PolicyGeneration: first.program.Generation, Type: first.requestType,
		},
		Status: sluicev1.UpdateRequestStatus{State: sluicev1.Pending, Done: "0/" + strconv.Itoa(len(items))},
	}
	b := &batch{items: items, request: request, secrets: map[string][]byte{}}
	only := &first.trigger.ObjectReference
	for i, it := range items {
		trigger := it.trigger
		if len(it.secret) > 0 {
			trigger.Request.SecretKey = strconv.Itoa(i)
			b.secrets[trigger.Request.SecretKey] = it.secret
		}
		if trigger.ObjectReference != first.trigger.ObjectReference {
			only = nil
		}
		request.Spec.Triggers = append(request.Spec.Triggers, trigger)
	}
	request.Labels = records.Labels(request.Spec.Policy, only)
	request.Labels[sluicev1.LabelRequestType] = string(first.requestType)
	return b
}

// storeNext tries to store the next batch of one lane. It returns false on shutdown.
func (d *Dispatcher) storeNext(ctx context.Context) bool {
	key, shutdown := d.queue.ready.Get()
	if shutdown {
		return false
	}
	defer d.queue.ready.Done(key)
	// At shutdown the cap is ignored, because the work would otherwise be lost.
	if key.overCap && d.atCap(key.scope) && !d.queue.closed() {
		d.queue.ready.AddAfter(key, d.options.BackoffMax)
		return true
	}
	b := d.queue.next(key)
	if b == nil {
		return true
	}
	err := d.store(ctx, b)
	if err != nil && key.retryForever && !isPermanent(err) {
		for _, it := range b.items {
			told := it.answer(result{err: err, willRetry: true})
			if !told && it.noWaiter && !b.reported {
				d.counters.delayed.Add(1)
				d.report(ctx, it, "background work is delayed: "+err.Error())
			}
		}
		b.reported = true
		for _, it := range d.queue.waitingItems(key) {
			it.answer(result{err: err, willRetry: true}) // Their reviews need not wait for the same failure.
		}
		d.queue.ready.AddAfter(key, d.options.BackoffInitial)
		return true
	}
	for _, it := range b.items {
		if err == nil {
			it.answer(result{})
		} else {
			d.giveUp(ctx, it, err)
		}
	}
	d.queue.finish(key)
	return true
}

// store makes one round of attempts, and returns the last error that was not its own timeout.
// No attempt starts after BackoffTotal, but one that is merely slow goes on for as long as its review may wait.
func (d *Dispatcher) store(ctx context.Context, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, max(d.options.BackoffTotal, d.options.Wait))
	defer cancel()
	waits := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(d.options.BackoffInitial),
		backoff.WithMultiplier(d.options.BackoffFactor),
		backoff.WithRandomizationFactor(d.options.BackoffJitter),
		backoff.WithMaxInterval(d.options.BackoffMax),
		backoff.WithMaxElapsedTime(d.options.BackoffTotal),
	)
	cause := errSlow
	err := backoff.Retry(func() error {
		if b.tried {
			d.counters.retries.Add(1)
		}
		b.tried = true
		err := d.create(ctx, b)
		if err != nil && ctx.Err() == nil {
			cause = err
		}
		if isPermanent(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(waits, ctx))
	if err != nil {
		return cause
	}
	return nil
}

// isPermanent reports whether sending the same object again cannot succeed. Invalid
// alone does not say so: an admission policy denies with it too.
func isPermanent(err error) bool {
	_, tooLong := apierrors.StatusCause(err, metav1.CauseTypeTooLong)
	return tooLong || apierrors.IsRequestEntityTooLargeError(err) ||
		err != nil && strings.Contains(err.Error(), "etcdserver: request is too large")
}

func (d *Dispatcher) create(ctx context.Context, b *batch) error {
	stored, err := d.client.Requests.Create(ctx, b.request, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // an earlier attempt got through
		if len(b.secrets) == 0 {
			return nil
		}
		stored, err = d.client.Requests.Get(ctx, b.request.Name, metav1.GetOptions{})
	}
	if err != nil || len(b.secrets) == 0 {
		return err
	}
	if err := d.client.PutSecret(ctx, sluicev1.UpdateRequestKind, stored, b.secrets); err != nil {
		return fmt.Errorf("storing the request's Secret values: %w", err)
	}
	return nil
}

// giveUp stops trying to store an item. It tells the waiting review, or else reports
// the failure to the policy.
func (d *Dispatcher) giveUp(ctx context.Context, it *item, cause error) {
	if it.answer(result{err: cause}) || it.cancelled.Load() || it.recovered {
		return
	}
	if it.noWaiter || it.program.FailOpen {
		ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("uid", it.review))
		d.report(ctx, it, d.countDropped(it)+": "+cause.Error())
	}
}

// countDropped counts an item of an admitted request that will not be stored, and says what becomes of its work.
func (d *Dispatcher) countDropped(it *item) (note string) {
	if it.recoverable {
		d.counters.deferred.Add(1)
		return "background work could not be stored, and will be caught up"
	}
	d.counters.lost.Add(1)
	return "background work could not be stored, and is lost"
}

func (d *Dispatcher) report(ctx context.Context, it *item, note string) {
	trigger := engine.Ref(it.trigger.ObjectReference)
	logr.FromContextOrDiscard(ctx).Info("Background work is not stored", "policy", it.program.Key.String(), "trigger", trigger.String(), "detail", note)
	d.events.PolicyError(it.program, trigger, note)
}
