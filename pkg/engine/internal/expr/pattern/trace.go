package pattern

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

const (
	conditionMismatch = "conditional anchor mismatch: "
	globalMismatch    = "global anchor mismatch: "
)

// trace records why a match ends as it does. The methods that a match calls do
// nothing on a nil trace. Paths are built in one buffer, so a method takes a path
// as the length of a prefix of that buffer.
type trace struct {
	path     []byte
	failedAt string // the path of the latest mismatch
	detail   string // and its description
	found    map[expectedKey]bool

	// fields is nil unless a violation is being located. It holds each path as users write it.
	fields    map[int]string
	violation model.Violation // of the latest mismatch
}

// expectedKey is a () or ^() key, wherever in the pattern it is written.
type expectedKey struct {
	anchor anchor.Kind
	name   string
}

// key returns the path of a member of the map at parent.
func (t *trace) key(parent int, name string) int {
	if t == nil {
		return 0
	}
	t.path = append(t.path[:parent], name...)
	t.path = append(t.path, '/')
	if t.locates() {
		t.fields[len(t.path)] = value.FieldPath(t.fields[parent], name)
	}
	return len(t.path)
}

// index returns the path of an element of the list at parent.
func (t *trace) index(parent, i int) int {
	if t == nil {
		return 0
	}
	at := t.key(parent, strconv.Itoa(i))
	if t.locates() {
		t.fields[at] = t.fields[parent] + "[" + strconv.Itoa(i) + "]"
	}
	return at
}

func (t *trace) fail(at int, reason string) {
	if t != nil {
		t.failedAt = string(t.path[:at])
		t.detail = reason + " at path " + t.failedAt
		t.violation = model.Violation{Field: t.fields[at]}
	}
}

func (t *trace) mismatch(at int, v, pattern value.Value) {
	if t != nil {
		t.fail(at, "resource value '"+display(v)+"' does not match '"+display(pattern)+"'")
	}
	if t.locates() {
		t.advise(v, fixFor(pattern))
	}
}

func (t *trace) wrongKind(at int, want value.Kind, v value.Value) {
	if t != nil {
		t.fail(at, "expected an "+want.String()+", found "+v.Kind().String())
	}
	if t.locates() {
		t.advise(v, "set it to an "+want.String())
	}
}

func (t *trace) missing(at int, name string) {
	if t != nil {
		t.fail(at, "key '"+name+"' not found")
	}
	if t.locates() {
		t.violation = model.Violation{Field: value.FieldPath(t.fields[at], name), Fix: "give it a value"}
	}
}

func (t *trace) absentCondition() {
	if t != nil {
		t.detail = conditionMismatch + "conditional anchor key doesn't exist in the resource"
	}
}

func (t *trace) prefix(text string) {
	if t != nil {
		t.detail = text + t.detail
	}
}

func (t *trace) join(details []string) {
	if t != nil {
		t.detail = strings.Join(details, "; ")
	}
}

func (t *trace) reason() string {
	if t == nil {
		return ""
	}
	return t.detail
}

func (t *trace) setReason(detail string) {
	if t != nil {
		t.detail = detail
	}
}

// forgetKeys keeps the keys that a filter did not find from turning a later failure into an error.
func (t *trace) forgetKeys() {
	if t != nil {
		maps.DeleteFunc(t.found, func(_ expectedKey, found bool) bool { return !found })
	}
}

// noteKeys records which of the expected keys the object has.
func (t *trace) noteKeys(keys []key, object value.Value) {
	if t == nil {
		return
	}
	for i := range keys {
		if k := &keys[i]; k.expected() {
			if t.found == nil {
				t.found = map[expectedKey]bool{}
			}
			id := expectedKey{k.anchor, k.name.Value()}
			t.found[id] = t.found[id] || k.isIn(object)
		}
	}
}

func (k *key) isIn(object value.Value) bool {
	if k.glob {
		return slices.ContainsFunc(object.Members(), func(m value.Member) bool { return glob.Match(k.name.Value(), m.Key) })
	}
	_, found := object.Get(k.name.Value())
	return found
}

// missedKey reports whether an expected key was in none of the maps it was tried on.
func (t *trace) missedKey() bool {
	for _, found := range t.found {
		if !found {
			return true
		}
	}
	return false
}

// display writes a value as Kyverno's messages do.
func display(v value.Value) string {
	if v.IsNull() {
		return "<nil>"
	}
	return v.Text()
}
