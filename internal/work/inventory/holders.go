package inventory

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Holder is a rule that renders an object for a trigger.
type Holder struct {
	Key  Key
	Rule string
	// TriggerAPIVersion and TriggerUID complete the trigger that Key names.
	TriggerAPIVersion string
	TriggerUID        types.UID
}

// HolderOf returns the holder that an entry of an inventory stands for.
func HolderOf(key Key, trigger engine.Ref, entry Entry) *Holder {
	return &Holder{Key: key, Rule: entry.Rule, TriggerAPIVersion: trigger.APIVersion, TriggerUID: entry.TriggerUID}
}

// Trigger names the holder's trigger.
func (h *Holder) Trigger() engine.Ref {
	trigger := h.Key.Trigger()
	trigger.APIVersion, trigger.UID = h.TriggerAPIVersion, h.TriggerUID
	return trigger
}

// Is reports whether the holder is a key's rule.
func (h *Holder) Is(key Key, rule string) bool {
	return h.Key.Name == key.Name && h.Rule == rule && h.Key == key // the name tells most apart at once
}

// Holds reports whether an entry's rule still wants its object.
func Holds(entry Entry) bool {
	return entry.State != sluicev1.EntryDeleting && entry.State != sluicev1.EntryAbandoning
}

// Holders says, for each generated object, which inventories list it. It is filled
// from the stored inventories once, and passes keep it current from then on, so it
// never lacks a holder. It may have one too many, if somebody else edits an
// inventory. It is safe for concurrent use.
type Holders struct {
	seed maphash.Seed

	mu sync.Mutex
	// byObject is keyed by a hash, which saves memory. A collision is one holder too
	// many. The slices are only ever appended to, or replaced.
	byObject map[uint64][]*Holder
	// unsaved has, for each key, the holds that its stored inventory may lack.
	unsaved map[Key]sets.Set[hold]
	// locked holds, for each locked object, a channel that is closed when it is free.
	locked map[uint64]chan struct{}
}

// hold is a rule's hold on an object.
type hold struct {
	rule   string
	object uint64
}

// NewHolders returns an empty index.
func NewHolders() *Holders {
	return &Holders{
		seed:     maphash.MakeSeed(),
		byObject: map[uint64][]*Holder{},
		unsaved:  map[Key]sets.Set[hold]{},
		locked:   map[uint64]chan struct{}{},
	}
}

func (h *Holders) objectOf(entry Entry) uint64 {
	id := IDOf(entry)
	id.Rule = ""
	return maphash.Comparable(h.seed, id)
}

// AddStored adds the entries of a stored Inventory, or of a part.
func (h *Holders) AddStored(spec *sluicev1.InventorySpec) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := KeyOf(spec.Policy, spec.Trigger)
	var holder *Holder
	for _, entry := range spec.Objects {
		if holder == nil || holder.Rule != entry.Rule || holder.TriggerUID != entry.TriggerUID {
			holder = HolderOf(key, engine.Ref(spec.Trigger), entry)
		}
		if Holds(entry) {
			h.add(holder, h.objectOf(entry))
		}
	}
}

// Add notes that a pass has taken hold of an entry's object. Call Saved once its inventory is written.
func (h *Holders) Add(holder *Holder, entry Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	object := h.objectOf(entry)
	h.add(holder, object)
	if h.unsaved[holder.Key] == nil {
		h.unsaved[holder.Key] = sets.New[hold]()
	}
	h.unsaved[holder.Key].Insert(hold{holder.Rule, object})
}

func (h *Holders) add(holder *Holder, object uint64) {
	holders := h.byObject[object]
	at := slices.IndexFunc(holders, func(other *Holder) bool { return other.Is(holder.Key, holder.Rule) })
	switch {
	case at < 0:
		h.byObject[object] = append(holders, holder)
	case *holders[at] != *holder:
		holders = slices.Clone(holders)
		holders[at] = holder
		h.byObject[object] = holders
	}
}

// Remove notes that a key's rule has let go of an entry's object.
func (h *Holders) Remove(key Key, rule string, entry Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(key, rule, h.objectOf(entry))
}

func (h *Holders) remove(key Key, rule string, object uint64) {
	rest := slices.DeleteFunc(slices.Clone(h.byObject[object]), func(holder *Holder) bool { return holder.Is(key, rule) })
	if len(rest) == 0 {
		delete(h.byObject, object)
	} else {
		h.byObject[object] = rest
	}
}

// Saved notes that a key's inventory has been written with some entries. The holds
// of earlier passes that never reached it end, so that their objects can be adopted.
func (h *Holders) Saved(key Key, entries []Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	lost := h.unsaved[key]
	for _, entry := range entries {
		lost.Delete(hold{entry.Rule, h.objectOf(entry)})
	}
	for held := range lost {
		h.remove(key, held.rule, held.object)
	}
	delete(h.unsaved, key)
}

// Unsaved reports whether a key may hold objects that its stored inventory lacks.
func (h *Holders) Unsaved(key Key) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unsaved[key] != nil
}

// Of returns the holders of an entry's object, oldest first. The slice is read-only.
func (h *Holders) Of(entry Entry) []*Holder {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.byObject[h.objectOf(entry)])
}

// Lock keeps other passes from an entry's object, so that none deletes what
// another is just taking hold of. It fails only if ctx ends.
func (h *Holders) Lock(ctx context.Context, entry Entry) (unlock func(), err error) {
	object := h.objectOf(entry)
	for {
		h.mu.Lock()
		free, taken := h.locked[object]
		if !taken {
			free = make(chan struct{})
			h.locked[object] = free
			h.mu.Unlock()
			return func() { h.unlock(object) }, nil
		}
		h.mu.Unlock()
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (h *Holders) unlock(object uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.locked[object])
	delete(h.locked, object)
}
