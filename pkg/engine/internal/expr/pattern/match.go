package pattern

import (
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// verdict is the result of matching a part of a pattern. It is finer than an
// Outcome, because enclosing maps and lists treat the cases differently.
type verdict uint8

const (
	matched         verdict = iota
	skipped                 // not applicable
	skippedGlobally         // by a <() key, with no list since
	unselected              // not applicable because a list's filter picked no element; its siblings still count
	failed
	forbidden // failed by an X() key
	tooShort  // a list has fewer elements than its positional pattern
)

// match compares v with the node. The trace is nil unless the verdict is being
// explained; at is then the length of v's path in it.
func (n *node) match(v value.Value, t *trace, at int) verdict {
	switch {
	case !n.kind.IsContainer():
		return n.matchScalars(v, t, at)
	case n.kind != v.Kind():
		// What a missing map should hold says more than that it is missing.
		if t.locates() && v.IsNull() && n.kind == value.KindObject && n.matchMap(value.Object(), t, at).fails() {
			return failed
		}
		t.wrongKind(at, n.kind, v)
		return failed
	case n.kind == value.KindObject:
		return n.matchMap(v, t, at)
	default:
		return n.matchList(v, t, at)
	}
}

// matchScalars compares a scalar pattern with a value, or with each element of a list.
func (n *node) matchScalars(v value.Value, t *trace, at int) verdict {
	items := v.Items()
	if v.Kind() != value.KindArray || len(items) == 0 && n.kind == value.KindNull {
		items = []value.Value{v}
	}
	for _, item := range items {
		if !n.scalar.match(item) {
			t.mismatch(at, item, n.scalar.source)
			return failed
		}
	}
	return matched
}

func (n *node) matchList(list value.Value, t *trace, at int) verdict {
	entries := n.keys
	if len(entries) == 0 {
		t.fail(at, "the pattern is an empty list")
		return failed
	}
	items := list.Items()
	positional := false
	switch entries[0].value.kind {
	case value.KindObject:
	case value.KindArray:
		if len(items) < len(entries) {
			t.fail(at, "the list is shorter than its pattern")
			return tooShort
		}
		items, positional = items[:len(entries)], true
	default:
		for i := 0; i < len(entries) && len(items) > 0; i++ {
			if v := entries[i].value.matchScalars(list, t, at); v != matched {
				return v
			}
		}
		return matched
	}

	var tally tally
	for i, item := range items {
		wanted := entries
		if positional {
			wanted = entries[i : i+1]
		}
		for j := range wanted {
			v := wanted[j].value.match(item, t, t.index(at, i))
			if !tally.add(v, t) {
				return v
			}
		}
	}
	switch {
	case tally.verdict(t) == matched:
		return matched
	case n.filters:
		t.forgetKeys()
		return unselected
	default:
		return skipped
	}
}

func (n *node) matchMap(object value.Value, t *trace, at int) verdict {
	t.noteKeys(n.keys, object)

	var tally tally
	i := 0
	for ; i < len(n.keys) && n.keys[i].stage < stageNested; i++ {
		k := &n.keys[i]
		v := k.match(object, t, at)
		if v == skippedGlobally || v == skipped && k.anchor == anchor.Condition {
			return v
		}
		if !tally.add(v, t) {
			return v
		}
	}
	result := tally.verdict(t)
	if result == skipped {
		return skipped
	}
	reason := t.reason()
	for ; i < len(n.keys); i++ {
		switch v := n.keys[i].match(object, t, at); {
		case v == unselected && result == matched:
			result, reason = unselected, t.reason()
		case v != unselected && v != matched:
			return v
		}
	}
	if result == unselected {
		t.setReason(reason)
	}
	return result
}

// tally combines the verdicts of the elements of a list, or of the anchored keys
// of a map. The result is a skip only if some were skipped and none matched.
type tally struct {
	matched, skipped, unselected bool
	reasons                      []string // of the skips, if traced
}

// add counts a verdict, and reports false if it is a failure.
func (c *tally) add(v verdict, t *trace) bool {
	switch v {
	case matched:
		c.matched = true
		return true
	case skipped, skippedGlobally:
		c.skipped = true
	case unselected:
		c.unselected = true
	default:
		return false
	}
	if t != nil {
		c.reasons = append(c.reasons, t.detail)
	}
	return true
}

func (c *tally) verdict(t *trace) verdict {
	if c.matched || !c.skipped && !c.unselected {
		return matched
	}
	t.join(c.reasons)
	if c.skipped {
		return skipped
	}
	return unselected
}

// match compares the members of object that the key stands for.
func (k *key) match(object value.Value, t *trace, at int) verdict {
	if !k.glob {
		if v, found := object.Get(k.name.Value()); found {
			return k.matchMember(k.name.Value(), v, t, at)
		}
		return k.matchAbsent(t, at)
	}
	found := false
	for _, m := range object.Members() {
		if glob.Match(k.name.Value(), m.Key) {
			if v := k.matchMember(m.Key, m.Value, t, at); v != matched {
				return v
			}
			found = true
		}
	}
	if found {
		return matched
	}
	return k.matchAbsent(t, at)
}

func (k *key) matchAbsent(t *trace, parent int) verdict {
	switch k.anchor {
	case anchor.None:
		return k.matchMember(k.name.Value(), value.Value{}, t, parent)
	case anchor.Condition:
		t.absentCondition()
		return skipped
	default:
		return matched
	}
}

func (k *key) matchMember(name string, v value.Value, t *trace, parent int) verdict {
	if k.present {
		if v.IsNull() {
			t.missing(parent, name)
			return failed
		}
		return matched
	}
	at := t.key(parent, name)
	switch k.anchor {
	case anchor.Negation:
		t.fail(at, "the key is not allowed")
		t.advise(v, "remove it")
		return forbidden
	case anchor.Existence:
		return k.value.matchSome(v, t, at)
	}
	result := k.value.match(v, t, at)
	switch {
	case result != matched && k.anchor == anchor.Condition:
		t.prefix(conditionMismatch)
		return skipped
	case result != matched && k.anchor == anchor.Global:
		t.prefix(globalMismatch)
		return skippedGlobally
	default:
		return result
	}
}

// matchSome requires each entry of a ^() key to hold for an element of list.
func (n *node) matchSome(list value.Value, t *trace, at int) verdict {
	if list.Kind() != value.KindArray {
		t.wrongKind(at, value.KindArray, list)
		return failed
	}
	if n.kind != value.KindArray {
		t.fail(at, "the pattern of an existence anchor is not a list")
		return failed
	}
	items := list.Items()
	for i := range n.keys {
		entry := &n.keys[i].value
		if entry.kind != value.KindObject {
			t.fail(at, "an entry of an existence anchor is not a map")
			return failed
		}
		found := false
		for j := 0; j < len(items) && !found; j++ {
			found = entry.match(items[j], t, t.index(at, j)) == matched
		}
		if !found {
			t.fail(at, "no element satisfies the existence anchor")
			t.advise(list, "add an element that matches the rule's pattern")
			return failed
		}
	}
	return matched
}
