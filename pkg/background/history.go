package background

import (
	"maps"
	"sync"

	"sluice.dev/sluice/internal/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// history remembers the policies that a term has seen.
type history struct {
	mu       sync.Mutex
	policies map[engine.Key]seenPolicy
}

type seenPolicy struct {
	// entry is zero once the policy is absent, and deleted then says that it went in its own right.
	entry   policycache.Entry
	deleted bool
	// rules holds each generate rule that the policy has or had, in its last form
	// before the policy was replaced or lost it. It is never modified.
	rules map[string]*engine.Rule
}

// update takes in a snapshot, and returns the policies that have changed.
func (h *history) update(snapshot *policycache.Snapshot) (changed []engine.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.policies == nil {
		h.policies = map[engine.Key]seenPolicy{}
	}
	see := func(key engine.Key, entry policycache.Entry) {
		seen, deleted := h.policies[key], snapshot.Deleted(key)
		if seen.entry.UID == entry.UID && seen.entry.Generation == entry.Generation &&
			(seen.entry.Program == nil) == (entry.Program == nil) && seen.deleted == deleted {
			return
		}
		h.policies[key] = seenPolicy{entry: entry, deleted: deleted, rules: withRules(seen.rules, seen.entry.Program)}
		changed = append(changed, key)
	}
	for _, entry := range snapshot.Entries() {
		see(entry.Key, entry)
	}
	for key := range h.policies {
		if _, exists := snapshot.Entry(key); !exists {
			see(key, policycache.Entry{})
		}
	}
	return changed
}

func withRules(rules map[string]*engine.Rule, program *engine.Program) map[string]*engine.Rule {
	if program == nil {
		return rules
	}
	next := map[string]*engine.Rule{}
	maps.Copy(next, rules)
	for _, rule := range program.Rules {
		if rule.Type == engine.Generate {
			// Only these are needed, and the rule itself would keep its program in memory.
			next[rule.Name] = &engine.Rule{Synchronize: rule.Synchronize, Orphan: rule.Orphan, Identity: rule.Identity}
		}
	}
	return next
}

// retired returns the last form of the rules that a policy had before it became current.
func (h *history) retired(policy engine.Key, current policycache.Entry) map[string]*engine.Rule {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := h.policies[policy]
	if seen.entry.UID != current.UID || seen.entry.Generation != current.Generation { // the caller's snapshot is newer
		return withRules(seen.rules, seen.entry.Program)
	}
	return seen.rules
}

// forget drops the absent policies that have left nothing to clean up.
func (h *history) forget(needed func(engine.Key) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.policies, func(key engine.Key, seen seenPolicy) bool { return seen.entry.UID == "" && !needed(key) })
}
