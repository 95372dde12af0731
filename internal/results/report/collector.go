package report

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

// Collector holds the results of requests and of background work for a moment,
// and reports those whose object is stored.
type Collector struct {
	*Writer
	resultCache resultCache

	mu    sync.Mutex
	inbox []*pendingResults
	// pending counts the pendingResults in inbox and in held.
	pending atomic.Int64
	dropped atomic.Uint64

	// held is keyed by pendingObject.id, and only Run uses it.
	held map[string]*pendingObject
}

// NewCollector returns a collector, which writes nothing until it is run.
func NewCollector(writer *Writer) *Collector {
	return &Collector{Writer: writer, resultCache: resultCache{limit: writer.options.MaxTextBytes, seed: maphash.MakeSeed()}, held: map[string]*pendingObject{}}
}

// Observe queues the results of a review. It makes no request and wakes no goroutine.
func (c *Collector) Observe(_ context.Context, request *engine.Request, response engine.Response) {
	a := request.Attributes()
	creates := a.Operation == admissionv1.Create
	if !c.options.Enabled || !c.options.Admission || a.DryRun || response.Denied() ||
		!creates && a.Operation != admissionv1.Update || !request.Stored() || !Reportable(a.Kind) {
		return
	}
	results := response.Results
	if slices.ContainsFunc(results, conditionsUnmet) {
		results = slices.DeleteFunc(slices.Clone(results), conditionsUnmet)
	}
	// Only an update of the object itself can take it out of a rule.
	replaces := !creates && a.Subresource == ""
	if !replaces && len(results) == 0 || !c.reserve(c.options.QueueSize) {
		return
	}
	p := &pendingResults{at: time.Now(), results: c.resultCache.share(results), creates: creates, mutating: response.Mutated != nil}
	if p.mutating {
		request = response.Mutated
	}
	p.subject = request.Ref()
	if creates && p.mutating {
		p.subject.UID = "" // the API server has yet to choose it
	}
	if !creates || p.subject.UID == "" || p.subject.Name == "" {
		p.write = &write{oldVersion: request.OldResourceVersion(), outline: request.Outline()}
	}
	if !creates && !p.mutating {
		p.write.entry = request.ManagerEntry()
	}
	if replaces {
		p.write.policies, p.write.resource = response.Asked, strings.Clone(a.Resource.Resource)
	}
	c.enqueue(p)
}

// conditionsUnmet reports whether a result only says that the conditions of a
// background rule or a ValidatingPolicy do not hold. Reports leave those out.
func conditionsUnmet(r engine.Result) bool {
	return r.LeftOut() || r.Rule.IsBackground() && r.Status == engine.Skip && len(r.Exceptions) == 0
}

// Record queues what a background rule did for a stored trigger. A result
// without a status removes the rule's. It does not block.
func (c *Collector) Record(trigger engine.Ref, result engine.Result) {
	c.record(&pendingResults{subject: trigger, at: time.Now(), results: []engine.Result{result}, confirmed: true})
}

// Restore is Record for a rule that had nothing to do. It takes no place in the queue if
// the report has the result already, and a skip does not replace what the rule did earlier.
func (c *Collector) Restore(trigger engine.Ref, result engine.Result) {
	p := &pendingResults{subject: trigger, at: time.Now(), results: []engine.Result{result}, confirmed: true}
	p.addOnly = result.Status == engine.Skip && len(result.Exceptions) == 0
	if c.mayChangeReport(p) {
		c.record(p)
	}
}

func (c *Collector) record(p *pendingResults) {
	// Twice the bound leaves room for these under a flood of reviews.
	if c.Reports(p.results[0].Rule) && p.subject.UID != "" && p.subject.Name != "" && Reportable(p.subject.GroupVersionKind()) && c.reserve(2*c.options.QueueSize) {
		c.enqueue(p)
	}
}

// Dropped counts the reviews and background steps whose results were lost, to a
// full queue or to requests that kept failing.
func (c *Collector) Dropped() uint64 { return c.dropped.Load() }

// reserve takes a place in the queue, or counts a drop if it is full.
func (c *Collector) reserve(bound int) bool {
	if c.pending.Add(1) <= int64(bound) {
		return true
	}
	c.pending.Add(-1)
	c.dropped.Add(1)
	return false
}

func (c *Collector) enqueue(p *pendingResults) {
	p.subject.Subresource = ""
	c.mu.Lock()
	c.inbox = append(c.inbox, p)
	c.mu.Unlock()
}

// Run reports what is collected until ctx ends, and then what is left.
func (c *Collector) Run(ctx context.Context) error {
	// Work under way goes on into the shutdown, for as long as that may take.
	working, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(c.options.Timeout, cancel) })()
	ticker := time.NewTicker(c.options.Delay / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.flush(working, time.Now())
		case <-ctx.Done():
			c.flush(working, time.Now().Add(c.options.ConfirmTimeout))
			return nil
		}
	}
}
