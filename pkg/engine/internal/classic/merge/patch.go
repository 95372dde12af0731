// Package merge applies the strategic merge patches of mutate rules.
//
// There are two stages. Anchors are resolved against the object, which leaves
// a plain patch; that is then merged the way Kustomize merges, which differs
// from kubectl in its ordering and directives.
package merge

import (
	"errors"
	"fmt"
	"slices"

	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/expr/pattern"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var errDeletesObject = errors.New("a patch cannot delete the whole object")

// Patch is a compiled patch. It is safe for concurrent use.
type Patch struct {
	written value.Value
	root    node
}

// Compile prepares a patch whose variables have been substituted. Its faults
// depend on the object's kind and content, so Apply reports them.
func Compile(patch value.Value) *Patch {
	return &Patch{written: patch, root: compile(patch)}
}

// Apply returns the patched object, which shares every unchanged subtree with
// the original. If a condition cancels the patch, that is the original itself,
// as it is beside an error.
func (p *Patch) Apply(object value.Value) (value.Value, error) {
	schema := schemaOf(object.At("apiVersion").Str(), object.At("kind").Str())
	plain, err := p.resolve(object, schema)
	if err != nil || plain.IsNull() {
		return object, err
	}
	patched, fault := mergeValue(plain, object, schema)
	if fault != nil {
		return object, fault
	}
	if patched.IsNull() {
		return object, errDeletesObject
	}
	return patched, nil
}

// resolve returns the plain patch for an object, or null if there is nothing to merge.
func (p *Patch) resolve(object value.Value, s *schema) (value.Value, error) {
	plain, resolved := p.root.resolve(object, s)
	if resolved != content || plain.IsNull() {
		return value.Value{}, nil
	}
	if plain.Kind() != value.KindObject {
		return value.Value{}, fmt.Errorf("the patch must be an object, not %s", describe(plain))
	}
	return plain, nil
}

// CancelledAt returns the path at which the object fails a condition that
// cancels the whole patch, or "" if it fails none.
func (p *Patch) CancelledAt(object value.Value) string { return p.root.cancelledAt(object, "/") }

// node is one value of a patch.
type node struct {
	kind value.Kind

	anchored bool // there is an anchor in it, at any depth
	global   bool // one of them is <()
	writes   bool // something is left once conditions and empty maps are gone

	plain      value.Value // if not anchored: the value without its empty maps, except those in lists
	conditions []condition
	fields     []field
	entries    []node

	// onlyName is set if a condition holds only for an element of exactly that name.
	onlyName string
}

// condition is a () or <() key.
type condition struct {
	name     string
	pattern  *pattern.Pattern // nil if the key only has to exist
	mismatch resolution
}

// field is a key that is written.
type field struct {
	name     string
	ifAbsent bool
	value    node
}

func compile(v value.Value) node {
	if isPlain(v) {
		return node{plain: v, writes: true}
	}
	n := node{kind: v.Kind()}
	for _, m := range v.Members() {
		n.addMember(m)
	}
	for _, item := range v.Items() {
		entry := compileEntry(item)
		n.include(&entry)
		n.entries = append(n.entries, entry)
	}
	if !n.anchored {
		// Only empty maps are to go, and that does not depend on the object.
		n.plain, _ = n.resolveParts(value.Value{}, nil)
	}
	return n
}

// compileEntry compiles an entry of a list. One without anchors keeps its empty maps,
// since it may be stored as it is. In a NetworkPolicy, for example, a rule with
// `from: [{podSelector: {}}]` admits one namespace, and a rule without it admits everyone.
func compileEntry(item value.Value) node {
	entry := compile(item)
	if !entry.anchored {
		return node{plain: item, writes: true}
	}
	entry.selectByName(item)
	return entry
}

// selectByName handles a list entry that has anchors and a plain name. It turns
// the name into a condition, so that the entry patches only the element of that
// name.
func (n *node) selectByName(written value.Value) {
	name := written.At("name")
	selects := slices.ContainsFunc(n.conditions, func(c condition) bool { return c.name == "name" })
	if !n.global && !selects && name.Kind() == value.KindString {
		n.conditions = append(n.conditions, condition{name: "name", pattern: compileCondition(name), mismatch: mismatch})
		n.requireName(name)
	}
}

// requireName records the value of a condition on the key name.
func (n *node) requireName(name value.Value) {
	if pattern.IsLiteral(name.Str()) {
		n.onlyName = name.Str()
	}
}

// matchesAnyName reports whether a list entry has anchors that an element of any name may satisfy.
func (n *node) matchesAnyName() bool { return n.anchored && (n.global || n.onlyName == "") }

// isPlain reports whether v can be merged as it is written.
func isPlain(v value.Value) bool {
	for _, m := range v.Members() {
		kind, _ := anchor.Parse(m.Key)
		if kind == anchor.Condition || kind == anchor.Global || kind == anchor.Add || !isPlain(m.Value) {
			return false
		}
	}
	for _, item := range v.Items() {
		if !isPlain(item) {
			return false
		}
	}
	return v.Kind() != value.KindObject || len(v.Members()) > 0
}

func (n *node) addMember(m value.Member) {
	switch kind, name := anchor.Parse(m.Key); kind {
	case anchor.Condition, anchor.Global:
		c := condition{name: name, mismatch: mismatch}
		if kind == anchor.Global {
			c.mismatch, n.global = globalMismatch, true
		}
		if hasAddAnchors(m.Value) {
			n.addField(name, false, m.Value)
		} else {
			c.pattern = compileCondition(m.Value)
		}
		if name == "name" && m.Value.Kind() == value.KindString {
			n.requireName(m.Value)
		}
		n.conditions = append(n.conditions, c)
		n.anchored = true
	case anchor.Add:
		n.anchored = true
		n.addField(name, true, m.Value)
	default:
		n.addField(m.Key, false, m.Value)
	}
}

func (n *node) addField(name string, ifAbsent bool, v value.Value) {
	f := field{name: name, ifAbsent: ifAbsent, value: compile(v)}
	n.include(&f.value)
	n.fields = append(n.fields, f)
}

func (n *node) include(child *node) {
	n.anchored = n.anchored || child.anchored
	n.global = n.global || child.global
	n.writes = n.writes || child.writes
}

// hasAddAnchors reports whether v has +() keys of its own.
func hasAddAnchors(v value.Value) bool {
	for _, m := range v.Members() {
		if kind, _ := anchor.Parse(m.Key); kind == anchor.Add {
			return true
		}
	}
	return false
}

// compileCondition compiles the value of a () or <() key. Unlike in validation,
// booleans and numbers are compared as text, so false also matches "false".
func compileCondition(v value.Value) *pattern.Pattern {
	if v.Kind() == value.KindBool || v.Kind() == value.KindNumber {
		v = value.String(v.Text())
	}
	return pattern.Compile(v)
}
