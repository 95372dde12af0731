package report

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/pkg/engine"
)

// pendingObject holds the results that wait for one object, oldest first.
type pendingObject struct {
	// id tells the object from others, without its UID. One that has no name yet is known
	// by its generateName and labels, which its siblings share.
	id string
	// subject is that of the first results. The object that is stored may have another UID.
	subject *engine.Ref
	queued  []*pendingResults
	due     time.Time

	// These are set during a flush. If read is true and stored is nil, the object does not
	// exist.
	read   bool
	stored *metav1.ObjectMeta
	err    error
}

// place returns the object's kind and namespace, which one list can cover.
func (o *pendingObject) place() engine.Ref {
	return engine.Ref{APIVersion: o.subject.APIVersion, Kind: o.subject.Kind, Namespace: o.subject.Namespace}
}

// flush writes the reports of the objects that are due.
func (c *Collector) flush(ctx context.Context, now time.Time) {
	c.mu.Lock()
	arrived := c.inbox
	c.inbox = nil
	c.mu.Unlock()
	for _, p := range arrived {
		o := c.pendingObjectOf(p)
		o.queued = append(o.queued, p)
	}

	var due []*pendingObject
	for _, o := range c.held {
		if o.subject.Name == "" && !o.due.After(now) {
			due = append(due, o)
		}
	}
	for _, o := range due {
		c.resolveNames(ctx, o, now)
	}
	places, burst := map[engine.Ref][]*pendingObject{}, c.inBurst(arrived)
	for _, o := range c.held {
		switch {
		case o.subject.Name == "" || o.due.After(now):
		case burst && c.mayWait(o, now):
		case slices.ContainsFunc(o.queued, c.mayChangeReport):
			place := o.place()
			places[place] = append(places[place], o)
		default:
			c.setQueued(o, nil)
			delete(c.held, o.id)
		}
	}
	var workers errgroup.Group
	workers.SetLimit(c.options.Workers)
	for place, objects := range places {
		c.readByListing(ctx, place, objects)
		for _, o := range objects {
			if o.read && o.stored == nil {
				c.writeConfirmed(ctx, o) // there is nothing to read or write
			} else {
				workers.Go(func() error { c.writeConfirmed(ctx, o); return nil })
			}
		}
	}
	_ = workers.Wait() // each error is kept with its object
	for _, objects := range places {
		due = append(due, objects...)
	}
	c.postpone(ctx, due, now)
}

// pendingObjectOf finds or adds the object that some results are about.
func (c *Collector) pendingObjectOf(p *pendingResults) *pendingObject {
	subject := &p.subject
	id := subject.APIVersion + "\x00" + subject.Kind + "\x00" + subject.Namespace + "\x00" + subject.Name
	if subject.Name == "" {
		id += "\x00" + p.write.outline.GenerateName + "\x00" + p.write.selector()
	}
	o, due := c.held[id], p.at.Add(c.options.Delay)
	if o == nil {
		o = &pendingObject{id: id, subject: subject, due: due}
		c.held[id] = o
	} else if due.Before(o.due) {
		o.due = due
	}
	return o
}

// setQueued replaces an object's results, and keeps the count of all of them true.
func (c *Collector) setQueued(o *pendingObject, queued []*pendingResults) {
	c.pending.Add(int64(len(queued) - len(o.queued)))
	o.queued = queued
}

// confirmed reports whether all of the object's results are about writes that are
// known to be stored.
func (o *pendingObject) confirmed() bool {
	return !slices.ContainsFunc(o.queued, func(p *pendingResults) bool { return !p.confirmed })
}

// mayChangeReport reports whether results may change a report. If none of an object's
// do, the object need not be read.
func (c *Collector) mayChangeReport(p *pendingResults) bool {
	if r, known := c.kindOf(p.subject).lookup(p.subject.UID); r == nil && (known || p.creates) {
		return slices.ContainsFunc(p.results, c.holds)
	}
	return c.changes(p.subject, c.editFor(p))
}

func (c *Collector) editFor(p *pendingResults) edit {
	e := c.editOf(p.subject, p.results, p.owns, p.at)
	// Another replica may have been quicker with a later request.
	e.addOnly = p.addOnly || p.creates && !p.mutating
	return e
}

// resolveNames hands the results for objects without a name to all stored objects that
// they fit. Nothing tells such siblings apart, and their mutations are the same.
func (c *Collector) resolveNames(ctx context.Context, o *pendingObject, now time.Time) {
	var due, recent []*pendingResults
	for _, p := range o.queued {
		switch {
		case now.Sub(p.at) < c.options.Delay:
			recent = append(recent, p)
		case !slices.ContainsFunc(due, func(other *pendingResults) bool { return sameResults(other.results, p.results) }) && c.mayChangeReport(p):
			due = append(due, p)
		}
	}
	if len(due) > 0 {
		var found bool
		found, o.err = c.assignNames(ctx, o.place(), due)
		if found && o.err == nil {
			due = nil
		}
	}
	c.setQueued(o, append(due, recent...))
}

// assignNames lists the objects with the labels that some results share, gives each a
// copy of those that it confirms, and reports whether there were any.
func (c *Collector) assignNames(ctx context.Context, place engine.Ref, queued []*pendingResults) (found bool, _ error) {
	for page, err := range c.pages(ctx, place, queued[0].write.selector()) {
		if err != nil {
			return found, err
		}
		for i := range page.Items {
			stored := &page.Items[i].ObjectMeta
			for _, p := range slices.Backward(queued) {
				if !p.confirmedBy(stored) {
					continue
				}
				found = true
				named := *p
				named.subject.Name, named.subject.UID = stored.Name, stored.UID
				named.confirmed = true
				sibling := c.pendingObjectOf(&named)
				c.setQueued(sibling, slices.Insert(sibling.queued, 0, &named))
			}
		}
	}
	return found, nil
}

// writeConfirmed enters the results that the stored object confirms, in one write.
// Later results stay queued, since their writes may still be under way.
func (c *Collector) writeConfirmed(ctx context.Context, o *pendingObject) {
	if o.confirmed() {
		o.stored = &metav1.ObjectMeta{UID: o.queued[len(o.queued)-1].subject.UID}
	} else if !o.read {
		if o.stored, o.err = c.get(ctx, *o.subject); o.err != nil {
			return
		}
	}
	var edits []edit
	var waiting []*pendingResults
	for _, p := range o.queued {
		switch {
		case p.confirmedBy(o.stored):
			edits = append(edits, c.editFor(p))
			if !p.confirmed {
				waiting = nil
			}
		case p.confirmed: // its object is gone
		case p.creates || o.stored != nil:
			waiting = append(waiting, p)
		}
	}
	if len(edits) > 0 {
		subject := *o.subject
		subject.UID = o.stored.UID
		if o.err = c.write(ctx, subject, edits...); o.err != nil {
			return
		}
	}
	c.setQueued(o, waiting)
}

// postpone schedules the results that are left for another try, after as long as they
// have already waited. When the queue is half full, it drops the unconfirmed ones that
// have had a try, to make room for new ones.
func (c *Collector) postpone(ctx context.Context, objects []*pendingObject, now time.Time) {
	var failure error
	failures := 0
	for _, o := range objects {
		crowded := c.pending.Load() > int64(c.options.QueueSize/2)
		unreadable := apierrors.IsForbidden(o.err) && o.stored == nil || meta.IsNoMatchError(o.err)
		before := len(o.queued)
		c.setQueued(o, slices.DeleteFunc(o.queued, func(p *pendingResults) bool {
			age := now.Sub(p.at)
			return unreadable || age >= c.options.ConfirmTimeout || crowded && !p.confirmed && age >= c.options.Delay
		}))
		if unreadable {
			logr.FromContextOrDiscard(ctx).V(1).Info("An object that cannot be read gets no report", "cause", o.err.Error())
		} else if o.err != nil {
			failure = o.err
			failures++
			c.dropped.Add(uint64(before - len(o.queued)))
		}
		if len(o.queued) == 0 {
			delete(c.held, o.id)
			continue
		}
		waited := now.Sub(o.queued[len(o.queued)-1].at)
		*o = pendingObject{id: o.id, subject: o.subject, queued: o.queued, due: now.Add(max(waited, c.options.Delay))}
	}
	if failure != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(failure, "Cannot bring reports up to date", "objects", failures)
	}
}
