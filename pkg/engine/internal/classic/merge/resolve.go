package merge

import "sluice.dev/sluice/pkg/engine/internal/value"

// resolution is the result of resolving the anchors in a part of a patch. When
// parts are combined, the greatest value wins.
type resolution uint8

const (
	content        resolution = iota // there is something to merge
	nothing                          // there is nothing to merge
	mismatch                         // a () key fails, which cancels the nearest list entry, or else the patch
	globalMismatch                   // a <() key fails, which cancels the patch unless another element satisfies it
)

// resolve returns the plain patch that n amounts to for the current value.
func (n *node) resolve(current value.Value, at *schema) (value.Value, resolution) {
	switch {
	case n.anchored:
		return n.resolveParts(current, at)
	case n.writes:
		return n.plain, content
	default:
		return value.Value{}, nothing
	}
}

func (n *node) resolveParts(current value.Value, at *schema) (value.Value, resolution) {
	if n.kind == value.KindObject {
		return n.resolveMap(current, at)
	}
	return n.resolveList(current.Items(), at)
}

func (c condition) holds(object value.Value) bool {
	v, found := object.Get(c.name)
	return found && (c.pattern == nil || c.pattern.Holds(v))
}

// cancelledAt returns the path of a condition that cancels n, or of the list
// that holds it. It is empty if there is none.
func (n *node) cancelledAt(current value.Value, path string) string {
	if _, s := n.resolve(current, nil); s < mismatch {
		return ""
	}
	for _, c := range n.conditions {
		if !c.holds(current) {
			return path + c.name + "/"
		}
	}
	for i := range n.fields {
		f := &n.fields[i]
		if v, found := current.Get(f.name); !found || !f.ifAbsent {
			if at := f.value.cancelledAt(v, path+f.name+"/"); at != "" {
				return at
			}
		}
	}
	return path
}

func (n *node) resolveMap(current value.Value, at *schema) (value.Value, resolution) {
	worst := nothing
	for _, c := range n.conditions {
		if !c.holds(current) {
			worst = max(worst, c.mismatch)
		}
	}
	var members []value.Member
	for i := range n.fields {
		f := &n.fields[i]
		v, found := current.Get(f.name)
		if found && f.ifAbsent || worst >= mismatch && !f.value.global {
			continue
		}
		plain, s := f.value.resolve(v, at.field(f.name))
		if s == content {
			members = append(members, value.Member{Key: f.name, Value: plain})
		}
		worst = max(worst, s)
	}
	if worst >= mismatch || len(members) == 0 {
		return value.Value{}, worst
	}
	return value.Object(members...), content
}

// resolveList keeps the entries without anchors. It replaces an entry that has
// anchors with one plain entry for each element that satisfies them.
func (n *node) resolveList(elements []value.Value, at *schema) (value.Value, resolution) {
	var entries []value.Value
	// An element that already has the values of an entry's +() keys still gets an
	// entry, to keep its place among the others that matched. But it does not count
	// as a write, so it alone does not reorder the list.
	writes := false
	for i := range n.entries {
		entry := &n.entries[i]
		switch {
		case entry.global:
			if !entry.satisfiedByAny(elements) {
				return value.Value{}, globalMismatch
			}
		case !entry.writes:
		case !entry.anchored:
			entries = append(entries, entry.plain)
			writes = true
		default:
			for position, element := range elements {
				name := element.At("name")
				if name.IsNull() {
					continue
				}
				plain, s := entry.resolve(element, at)
				if s >= mismatch {
					continue
				}
				plain = plain.With("name", name)
				if !at.isKeyed() {
					plain = plain.With(positionKey, value.Int(int64(position)))
				}
				entries = append(entries, plain)
				writes = writes || s == content
			}
		}
	}
	if !writes {
		return value.Value{}, nothing
	}
	return value.Array(entries...), content
}

func (n *node) satisfiedByAny(elements []value.Value) bool {
	for _, element := range elements {
		if _, s := n.resolve(element, nil); s != globalMismatch {
			return true
		}
	}
	return false
}
