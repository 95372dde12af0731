package inventory

import (
	"context"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/records"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

const (
	byPolicy = "policy"
	// byHead indexes parts by the name of their head.
	byHead = "head"
)

// Cache follows the stored Inventory objects, parts included. It may be behind,
// so it says where to look and never what to delete. What it hands out
// lacks labels, messages, large requests and the digests of objects.
type Cache struct {
	informer cache.SharedIndexInformer
	handlers []cache.ResourceEventHandlerRegistration

	// written holds the names of recent writes, which the watch may not show yet.
	written *recentWrites
}

// NewCache returns an empty cache, which is good for one Run.
func NewCache(client *records.Client) *Cache {
	informer := cluster.NewTransformingInformer(cluster.ListWatch(client.Inventories, nil), &sluicev1.Inventory{}, pack)
	// This fails only for a stopped informer, or a name in use.
	_ = informer.AddIndexers(cache.Indexers{
		byPolicy: func(object any) ([]string, error) {
			return []string{indexValue(object.(*packed).shared.Value().policy)}, nil
		},
		byHead: func(object any) ([]string, error) {
			if head := object.(*packed).shared.Value().head; head != "" {
				return []string{head}, nil
			}
			return nil, nil
		},
	})
	return &Cache{informer: informer, written: newRecentWrites(clock.RealClock{})}
}

func indexValue(policy engine.Key) string {
	return policy.Kind + "/" + policy.Namespace + "/" + policy.Name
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
		return unpack(object)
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

// OfPolicy yields a policy's Inventories and their parts, in no order.
func (c *Cache) OfPolicy(policy engine.Key) iter.Seq[*sluicev1.Inventory] {
	objects, _ := c.informer.GetIndexer().ByIndex(byPolicy, indexValue(policy)) // the index exists
	return func(yield func(*sluicev1.Inventory) bool) {
		for _, object := range objects {
			if !yield(unpack(object)) {
				return
			}
		}
	}
}

// Has reports whether a key has an Inventory.
func (c *Cache) Has(key Key) bool {
	_, exists, _ := c.informer.GetStore().GetByKey(key.ObjectName()) // a map cannot fail
	return exists
}

// Whole returns a key's inventory with its parts joined, which is empty if none is
// cached. It returns false if the cache lacks a part or a request, or if a Save was cut short.
func (c *Cache) Whole(key Key) (*Inventory, bool) {
	inv := empty(key)
	head := c.get(inv.name)
	if head == nil {
		return inv, true
	}
	inv.Spec = head.Spec
	for n := 1; n <= int(head.Spec.Parts); n++ {
		part := c.get(partName(inv.name, head.Spec.Revision, n))
		if part == nil {
			return nil, false
		}
		inv.Spec.Objects = append(inv.Spec.Objects, part.Spec.Objects...)
	}
	lacksRequest := func(rule sluicev1.InventoryRule) bool { return rule.Request == uncachedRequest }
	return inv, !inv.recordsNothing() && !slices.ContainsFunc(inv.Spec.Rules, lacksRequest) && len(c.strays(inv.name)) == 0
}

func (c *Cache) get(name string) *sluicev1.Inventory {
	object, _, _ := c.informer.GetStore().GetByKey(name) // a map cannot fail
	return unpack(object)
}

// IsStray reports whether an object is a part that its head does not name, as far
// as the cache knows. A crash in the middle of a Save leaves those.
func (c *Cache) IsStray(inv *sluicev1.Inventory) bool {
	if !IsPart(inv) {
		return false
	}
	head := c.get(inv.Labels[sluicev1.LabelPartOf])
	return head == nil || head.Spec.Revision != inv.Labels[sluicev1.LabelRevision]
}

// strays returns the revisions of a head's stray parts.
func (c *Cache) strays(head string) sets.Set[string] {
	revisions := sets.New[string]()
	parts, _ := c.informer.GetIndexer().ByIndex(byHead, head) // the index exists
	for _, object := range parts {
		if part := unpack(object); c.IsStray(part) {
			revisions.Insert(part.Labels[sluicev1.LabelRevision])
		}
	}
	return revisions
}

// expect notes that an Inventory is about to be written.
func (c *Cache) expect(name string) { c.written.add(name) }

// lacks reports whether a key has no Inventory, and none is on its way from this process.
func (c *Cache) lacks(key Key) bool {
	return !c.written.has(key.ObjectName()) && c.informer.HasSynced() && !c.Has(key)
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
