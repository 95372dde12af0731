package background

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/drift"
	"sluice.dev/sluice/pkg/engine"
)

// Hints stands in for the watches that the API server refuses.
type Hints interface {
	// Request replaces the resources that hints are wanted for. It must not block.
	Request(resources []engine.APIResource)
	// Follow calls hinted for each object that may have changed, until ctx ends.
	Follow(ctx context.Context, hinted func(engine.Ref))
}

// witnessed is a cluster whose writes the watcher knows to be Sluice's own.
type witnessed struct{ Cluster }

func (c witnessed) Dynamic() dynamic.Interface { return drift.Witness(c.Cluster.Dynamic()) }

// newWatcher returns a watcher that follows the inventories, and asks for repairs.
func (t *term) newWatcher() *drift.Watcher {
	o := t.options
	watcher := drift.New(t.deps.Cluster, t.deps.Hints, drift.Options{
		Delay: o.RepairDelay, MaxSources: o.MaxSourceWatches, RetryInitial: o.RetryInitial, RetryMax: o.RetryMax,
		WriteTimeout: o.ConfirmTimeout, Memory: o.PassTimeout + time.Minute,
	}, func(key inventory.Key, trigger engine.Ref) {
		t.ledger.Hurry(key) // failed work may have been waiting for this source
		t.ask(key, trigger, repair, 0)
	})
	t.inventories.OnChange(joiner{set: watcher.Set, long: map[inventory.Key]map[string]*sluicev1.Inventory{}}.changed)
	return watcher
}

// watch runs the watcher until ctx ends.
func (t *term) watch(ctx context.Context) {
	cache.WaitForCacheSync(ctx.Done(), t.inventories.Synced)
	t.watcher.Run(ctx)
}

// joiner turns changes of Inventory objects into changes of whole inventories.
type joiner struct {
	set func(inventory.Key, *sluicev1.InventorySpec)
	// long holds the inventories that have parts, with those, by name.
	long map[inventory.Key]map[string]*sluicev1.Inventory
}

func (j joiner) changed(before, after *sluicev1.Inventory) {
	object := after
	if after == nil {
		object = before
	}
	key, part := inventory.KeyOfObject(object), inventory.IsPart(object)
	if after != nil && (part || after.Spec.Parts > 0) {
		if j.long[key] == nil {
			j.long[key] = map[string]*sluicev1.Inventory{}
		}
		j.long[key][after.Name] = after
	} else if delete(j.long[key], object.Name); len(j.long[key]) == 0 {
		delete(j.long, key)
	}

	head := after
	if part {
		if head = j.long[key][key.ObjectName()]; head == nil || !continues(object.Name, head) {
			return
		}
	}
	var spec sluicev1.InventorySpec
	if head != nil {
		spec = head.Spec
		spec.Objects = slices.Clip(spec.Objects) // the cache's must not be appended to
		for name, other := range j.long[key] {
			if continues(name, head) {
				spec.Objects = append(spec.Objects, other.Spec.Objects...)
			}
		}
	}
	j.set(key, &spec)
}

// continues reports whether name is that of a part of head's revision.
func continues(name string, head *sluicev1.Inventory) bool {
	return strings.HasPrefix(name, head.Name+"-"+head.Spec.Revision+"-")
}
