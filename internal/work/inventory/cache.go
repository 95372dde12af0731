package inventory

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	byPolicy = "policy"
	// byHead indexes parts by the name of their head.
	byHead = "head"
	// longestLag is far more than a working watch is behind.
	longestLag = time.Minute
)

// Cache follows the stored Inventory objects, parts included. It may be behind,
// so it says where to look and never what to delete. What it hands out is
// read-only, and lacks labels, requests, messages and the digests of objects.
type Cache struct {
	informer cache.SharedIndexInformer
	handlers []cache.ResourceEventHandlerRegistration

	// written holds the names of recent writes, which the watch may not show yet.
	written *utilcache.Expiring
}

// NewCache returns an empty cache, which is good for one Run.
func NewCache(client *records.Client) *Cache {
	informer := cache.NewSharedIndexInformer(cluster.ListWatch(client.Inventories, nil), &sluicev1.Inventory{}, 0, cache.Indexers{
		byPolicy: func(object any) ([]string, error) {
			return []string{indexValue(KeyOfObject(object.(*sluicev1.Inventory)).Policy)}, nil
		},
		byHead: func(object any) ([]string, error) {
			if inv := object.(*sluicev1.Inventory); IsPart(inv) {
				return []string{inv.Labels[sluicev1.LabelPartOf]}, nil
			}
			return nil, nil
		},
	})
	_ = informer.SetTransform(strip) // fails only once started
	written := utilcache.NewExpiring()
	written.AllowExpiredGet = true // a name that is kept too long costs only a read
	return &Cache{informer: informer, written: written}
}

func indexValue(policy engine.Key) string {
	return policy.Kind + "/" + policy.Namespace + "/" + policy.Name
}

func strip(object any) (any, error) {
	inv, ok := object.(*sluicev1.Inventory)
	if !ok {
		return object, nil
	}
	part := IsPart(inv)
	head, revision := inv.Labels[sluicev1.LabelPartOf], inv.Labels[sluicev1.LabelRevision]
	inv.ObjectMeta = metav1.ObjectMeta{Namespace: inv.Namespace, Name: inv.Name, UID: inv.UID, ResourceVersion: inv.ResourceVersion}
	if part {
		inv.Labels = map[string]string{sluicev1.LabelPartOf: head, sluicev1.LabelRevision: revision}
	}
	for i := range inv.Spec.Rules {
		inv.Spec.Rules[i].Request = sluicev1.RetainedRequest{}
	}
	for i := range inv.Spec.Objects {
		inv.Spec.Objects[i].Message, inv.Spec.Objects[i].Digest = "", ""
	}
	return inv, nil
}

// IsPart reports whether an Inventory only continues another's list of objects.
func IsPart(inv *sluicev1.Inventory) bool { return inv.Labels[sluicev1.LabelPartOf] != "" }

// KeyOfObject returns the key that an Inventory, or a part, belongs to.
func KeyOfObject(inv *sluicev1.Inventory) Key { return KeyOf(inv.Spec.Policy, inv.Spec.Trigger) }

// OnChange adds a handler, before Run. Before is nil for an object that is new
// to the cache, and after for one that is gone. Its calls never overlap.
func (c *Cache) OnChange(changed func(before, after *sluicev1.Inventory)) {
	as := func(object any) *sluicev1.Inventory {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		inv, _ := object.(*sluicev1.Inventory)
		return inv
	}
	handler, err := c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { changed(nil, as(after)) },
		UpdateFunc: func(before, after any) { changed(as(before), as(after)) },
		DeleteFunc: func(before any) { changed(as(before), nil) },
	})
	if err == nil { // it fails only once stopped
		c.handlers = append(c.handlers, handler)
	}
}

// Run keeps the cache current until ctx ends.
func (c *Cache) Run(ctx context.Context) { c.informer.RunWithContext(ctx) }

// Synced reports whether the cache, and each handler, has seen all that was stored at the start.
func (c *Cache) Synced() bool {
	return c.informer.HasSynced() &&
		!slices.ContainsFunc(c.handlers, func(h cache.ResourceEventHandlerRegistration) bool { return !h.HasSynced() })
}

// OfPolicy returns a policy's Inventories and their parts, in no order.
func (c *Cache) OfPolicy(policy engine.Key) []*sluicev1.Inventory {
	objects, _ := c.informer.GetIndexer().ByIndex(byPolicy, indexValue(policy)) // the index exists
	found := make([]*sluicev1.Inventory, len(objects))
	for i, object := range objects {
		found[i] = object.(*sluicev1.Inventory)
	}
	return found
}

// Has reports whether a key has an Inventory.
func (c *Cache) Has(namespace string, key Key) bool {
	_, exists, _ := c.informer.GetStore().GetByKey(namespace + "/" + key.ObjectName()) // a map cannot fail
	return exists
}

// IsStray reports whether an object is a part that its head does not name, as far
// as the cache knows. A crash in the middle of a Save leaves those.
func (c *Cache) IsStray(inv *sluicev1.Inventory) bool {
	if !IsPart(inv) {
		return false
	}
	head, exists, _ := c.informer.GetStore().GetByKey(inv.Namespace + "/" + inv.Labels[sluicev1.LabelPartOf]) // a map cannot fail
	return !exists || head.(*sluicev1.Inventory).Spec.Revision != inv.Labels[sluicev1.LabelRevision]
}

// strays returns the revisions of a head's stray parts.
func (c *Cache) strays(head string) sets.Set[string] {
	revisions := sets.New[string]()
	parts, _ := c.informer.GetIndexer().ByIndex(byHead, head) // the index exists
	for _, object := range parts {
		if part := object.(*sluicev1.Inventory); c.IsStray(part) {
			revisions.Insert(part.Labels[sluicev1.LabelRevision])
		}
	}
	return revisions
}

// expect notes that an Inventory is about to be written.
func (c *Cache) expect(name string) { c.written.Set(name, nil, 2*longestLag) }

// lacks reports whether a key has no Inventory, and none is on its way from this process.
func (c *Cache) lacks(namespace string, key Key) bool {
	_, written := c.written.Get(key.ObjectName())
	return !written && c.informer.HasSynced() && !c.Has(namespace, key)
}

// Policies returns the policies that have an Inventory.
func (c *Cache) Policies() []engine.Key {
	var policies []engine.Key
	for _, value := range c.informer.GetIndexer().ListIndexFuncValues(byPolicy) {
		fields := strings.SplitN(value, "/", 3)
		policies = append(policies, engine.Key{Kind: fields[0], Namespace: fields[1], Name: fields[2]})
	}
	return policies
}
