package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/metadata"

	"sluice.dev/sluice/pkg/engine"
)

const (
	// pageSize is kubectl's.
	pageSize = 500
	// readsPerPage is about how many reads of one object cost as much as a page of a list.
	readsPerPage = 32
)

// caseKey names an object without its UID. One that has no name yet is known by
// its generateName and labels, like its siblings.
type caseKey struct {
	engine.Ref
	generateName, selector string
}

// id is the key in a fifth of the space, which counts when a flood of reviews is held.
func (k *caseKey) id() string {
	return k.APIVersion + "\x00" + k.Kind + "\x00" + k.Namespace + "\x00" + k.Name + "\x00" + k.generateName + "\x00" + k.selector
}

// dossier holds the claims about one object, oldest first.
type dossier struct {
	key    caseKey
	claims []*claim
	due    time.Time

	// These are from the present round. Without err, a looked-for object that is not stored does not exist.
	looked bool
	stored *metav1.ObjectMeta
	err    error
}

// round settles the dossiers that are due.
func (c *Collector) round(ctx context.Context, now time.Time) {
	c.mu.Lock()
	arrived := c.inbox
	c.inbox = nil
	c.mu.Unlock()
	for _, cl := range arrived {
		d := c.dossierOf(cl)
		d.claims = append(d.claims, cl)
	}

	var due []*dossier
	for _, d := range c.held {
		if d.key.Name == "" && !d.due.After(now) {
			due = append(due, d)
		}
	}
	for _, d := range due {
		c.name(ctx, d, now)
	}
	places := map[engine.Ref][]*dossier{}
	for _, d := range c.held {
		switch key := &d.key; {
		case key.Name == "" || d.due.After(now):
		case slices.ContainsFunc(d.claims, c.matters):
			place := key.Ref
			place.Name = ""
			places[place] = append(places[place], d)
		default:
			c.keep(d, nil)
			delete(c.held, d.key.id())
		}
	}
	var workers errgroup.Group
	workers.SetLimit(c.options.Workers)
	for place, dossiers := range places {
		c.lookAtMany(ctx, place, dossiers)
		for _, d := range dossiers {
			if d.looked && d.stored == nil {
				c.settle(ctx, d) // there is nothing to read or write
			} else {
				workers.Go(func() error { c.settle(ctx, d); return nil })
			}
		}
	}
	_ = workers.Wait() // each error is in its dossier
	for _, dossiers := range places {
		due = append(due, dossiers...)
	}
	c.postpone(ctx, due, now)
}

func (c *Collector) dossierOf(cl *claim) *dossier {
	key := caseKey{Ref: cl.subject}
	if key.UID = ""; key.Name == "" {
		key.generateName, key.selector = cl.outline.GenerateName, labels.Set(cl.outline.Labels).String()
	}
	id := key.id()
	d, due := c.held[id], cl.at.Add(c.options.Delay)
	if d == nil {
		d = &dossier{key: key, due: due}
		c.held[id] = d
	} else if due.Before(d.due) {
		d.due = due
	}
	return d
}

// keep leaves a dossier with only these claims.
func (c *Collector) keep(d *dossier, claims []*claim) {
	c.pending.Add(int64(len(claims) - len(d.claims)))
	d.claims = claims
}

func (d *dossier) certain() bool {
	return !slices.ContainsFunc(d.claims, func(cl *claim) bool { return !cl.certain })
}

// matters reports whether a claim may change a report. If none of an object's
// does, it is not worth asking whether they were stored.
func (c *Collector) matters(cl *claim) bool {
	if r, known := c.shelfOf(cl.subject).lookup(cl.subject.UID); r == nil && (known || cl.creates) {
		return slices.ContainsFunc(cl.results, c.keeps)
	}
	return c.changes(cl.subject, c.editFor(cl))
}

func (c *Collector) editFor(cl *claim) edit {
	e := c.editOf(cl.subject, cl.results, cl.owns, cl.at)
	// Another replica may have been quicker with a later request.
	e.initial = cl.creates && !cl.mutating
	return e
}

// name hands the claims about objects without a name to all stored objects that
// they fit. Nothing tells such siblings apart, and their mutations are the same.
func (c *Collector) name(ctx context.Context, d *dossier, now time.Time) {
	var ripe, young []*claim
	for _, cl := range d.claims {
		switch {
		case now.Sub(cl.at) < c.options.Delay:
			young = append(young, cl)
		case !slices.ContainsFunc(ripe, func(other *claim) bool { return sameResults(other.results, cl.results) }) && c.matters(cl):
			ripe = append(ripe, cl)
		}
	}
	found := false
	for next := ""; len(ripe) > 0; {
		var page *metav1.PartialObjectMetadataList
		if page, d.err = c.list(ctx, d.key.Ref, d.key.selector, next); d.err != nil {
			break
		}
		for i := range page.Items {
			stored := &page.Items[i].ObjectMeta
			for _, cl := range slices.Backward(ripe) {
				if cl.confirmedBy(stored) {
					named := *cl
					named.subject.Name, named.subject.UID, named.certain, found = stored.Name, stored.UID, true, true
					sibling := c.dossierOf(&named)
					c.keep(sibling, slices.Insert(sibling.claims, 0, &named))
				}
			}
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	if found && d.err == nil {
		ripe = nil
	}
	c.keep(d, append(ripe, young...))
}

// lookAtMany lists a kind in a namespace, for as long as that is cheaper than
// reading each object. What it does not find out is left to settle.
func (c *Collector) lookAtMany(ctx context.Context, place engine.Ref, dossiers []*dossier) {
	unsure, next := make(map[string]*dossier, len(dossiers)), ""
	for _, d := range dossiers {
		if !d.certain() {
			unsure[d.key.Name] = d
		}
	}
	for range len(unsure) / readsPerPage {
		page, err := c.list(ctx, place, "", next)
		if err != nil {
			return
		}
		for i := range page.Items {
			if d := unsure[page.Items[i].Name]; d != nil {
				d.looked, d.stored = true, essentials(&page.Items[i])
			}
		}
		if next = page.Continue; next == "" {
			for _, d := range unsure {
				d.looked = true
			}
			return
		}
	}
}

// essentials copies what confirms a claim, and so lets the rest go.
func essentials(object *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
	stored := object.ObjectMeta
	stored.ManagedFields, stored.Annotations = nil, nil
	return &stored
}

// settle writes the results of the claims that are confirmed, in one write. The
// claims after the last of those stay: their writes may still be under way.
func (c *Collector) settle(ctx context.Context, d *dossier) {
	if d.certain() {
		d.stored = &metav1.ObjectMeta{UID: d.claims[len(d.claims)-1].subject.UID}
	} else if !d.looked {
		if d.stored, d.err = c.get(ctx, d.key.Ref); d.err != nil {
			return
		}
	}
	var edits []edit
	var waiting []*claim
	for _, cl := range d.claims {
		switch {
		case cl.confirmedBy(d.stored):
			if edits = append(edits, c.editFor(cl)); !cl.certain {
				waiting = nil
			}
		case cl.certain: // its object is gone
		case cl.creates || d.stored != nil:
			waiting = append(waiting, cl)
		}
	}
	if len(edits) > 0 {
		subject := d.key.Ref
		subject.UID = d.stored.UID
		if d.err = c.write(ctx, subject, edits...); d.err != nil {
			return
		}
	}
	c.keep(d, waiting)
}

// postpone has the claims that are left looked at again, after as long as they
// have waited. A second look gives way to the first look of newer claims.
func (c *Collector) postpone(ctx context.Context, dossiers []*dossier, now time.Time) {
	var failure error
	failures := 0
	for _, d := range dossiers {
		crowded := c.pending.Load() > int64(c.options.QueueSize/2)
		unreadable := apierrors.IsForbidden(d.err) && d.stored == nil || meta.IsNoMatchError(d.err)
		before := len(d.claims)
		c.keep(d, slices.DeleteFunc(d.claims, func(cl *claim) bool {
			age := now.Sub(cl.at)
			return unreadable || age >= c.options.ConfirmTimeout || crowded && !cl.certain && age >= c.options.Delay
		}))
		if unreadable {
			logr.FromContextOrDiscard(ctx).V(1).Info("An object that cannot be read gets no report", "cause", d.err.Error())
		} else if d.err != nil {
			failure, failures = d.err, failures+1
			c.dropped.Add(uint64(before - len(d.claims)))
		}
		if len(d.claims) == 0 {
			delete(c.held, d.key.id())
			continue
		}
		*d = dossier{key: d.key, claims: d.claims, due: now.Add(max(now.Sub(d.claims[len(d.claims)-1].at), c.options.Delay))}
	}
	if failure != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(failure, "Cannot bring reports up to date", "objects", failures)
	}
}

// reader waits for its turn to read a kind.
func (c *Collector) reader(ctx context.Context, ref engine.Ref) (metadata.ResourceInterface, error) {
	if err := c.reads.Wait(ctx); err != nil {
		return nil, err
	}
	resource, err := c.cluster.ResourceFor(ctx, ref.APIVersion, ref.Kind)
	if err != nil {
		return nil, err
	}
	return c.cluster.Metadata().Resource(resource.Resource).Namespace(ref.Namespace), nil
}

// get returns nil for an object that does not exist.
func (c *Collector) get(ctx context.Context, ref engine.Ref) (*metav1.ObjectMeta, error) {
	client, err := c.reader(ctx, ref)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
		defer cancel()
		var object *metav1.PartialObjectMetadata
		if object, err = client.Get(ctx, ref.Name, metav1.GetOptions{}); err == nil {
			return essentials(object), nil
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return nil, fmt.Errorf("reading %s: %w", ref, err)
}

func (c *Collector) list(ctx context.Context, place engine.Ref, selector, next string) (*metav1.PartialObjectMetadataList, error) {
	client, err := c.reader(ctx, place)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	return client.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: pageSize, Continue: next})
}
