package drift

import (
	"cmp"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/work/inventory"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// Follow has the watcher watch what the cached inventories depend on. Call it before the cache is run.
func (w *Watcher) Follow(inventories *inventory.Cache) {
	j := joiner{set: w.set, long: map[inventory.Key]map[string]*sluicev1.Inventory{}}
	inventories.OnChange(j.changed)
}

// joiner turns changes of Inventory objects into changes of whole inventories.
type joiner struct {
	set func(inventory.Key, *sluicev1.InventorySpec)
	// long holds the inventories that have parts, with those, by name.
	long map[inventory.Key]map[string]*sluicev1.Inventory
}

func (j joiner) changed(before, after *sluicev1.Inventory) {
	object := cmp.Or(after, before)
	key, part := inventory.KeyOfObject(object), inventory.IsPart(object)
	if after != nil && (part || after.Spec.Parts > 0) {
		if j.long[key] == nil {
			j.long[key] = map[string]*sluicev1.Inventory{}
		}
		j.long[key][after.Name] = after
	} else {
		delete(j.long[key], object.Name)
	}
	if len(j.long[key]) == 0 {
		delete(j.long, key)
	}

	head := after
	if part {
		head = j.long[key][key.ObjectName()]
		if head == nil || !continues(object.Name, head) {
			return
		}
	}
	var spec sluicev1.InventorySpec
	if head != nil {
		spec = head.Spec
		spec.Objects = slices.Clip(spec.Objects) // the head's must not be appended to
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
