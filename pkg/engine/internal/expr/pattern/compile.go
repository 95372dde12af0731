package pattern

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// node is one value of a pattern.
type node struct {
	kind value.Kind
	// filters is set for a list whose () keys only pick the elements to check. In any
	// other list they also decide whether the rest of the pattern applies.
	filters bool
	// keys are a map's, in the order they are checked. A list has a nameless one
	// for each entry that is used.
	keys   []key
	scalar *scalar
}

// key is one member of a pattern map. It is sized to fit one processor cache line.
type key struct {
	// name is interned. Most patterns have the same few names, and one copy of each stays in that cache.
	name    unique.Handle[string]
	anchor  anchor.Kind
	stage   stage
	glob    bool // name stands for every key that it matches
	present bool // the value is "*" under a plain key: anything but null
	value   node
}

// stage is the order in which the keys of a map are checked. It decides which path
// is reported, and whether a skip comes before a failure.
type stage uint8

const (
	stageCondition stage = iota // ()
	stageEquality               // =()
	stageNegation               // X()
	stageExistence              // ^()
	stageNested                 // <(), and plain keys above an anchor
	stagePlain
)

// location tracks whether the compiler is inside a map whose keys may have wildcards.
// Those are the maps in which users choose the keys, and cannot use * or ? in one.
type location uint8

const (
	elsewhere location = iota
	inMetadata
	inLabels // or annotations, or a selector of labels
)

func (p location) enter(name string) location {
	switch {
	case name == "metadata":
		return inMetadata
	case p == inMetadata && (name == "labels" || name == "annotations"), name == "nodeSelector", name == "matchLabels":
		return inLabels
	default:
		return elsewhere
	}
}

// compiler lays a pattern out depth first in two contiguous blocks of memory:
// keys and scalars. With many policies, matching spends more time on cache
// misses than on comparisons.
type compiler struct {
	keys        []key
	scalars     []scalar
	expectsKeys bool
}

func newCompiler(v value.Value) *compiler {
	var need size
	need.add(v)
	return &compiler{keys: make([]key, need.keys), scalars: make([]scalar, 0, need.scalars)}
}

// size counts the most keys and scalars that a pattern needs.
type size struct{ keys, scalars int }

func (s *size) add(v value.Value) {
	if !v.Kind().IsContainer() {
		s.scalars++
	}
	for _, m := range v.Members() {
		s.keys++
		s.add(m.Value)
	}
	for _, item := range v.Items() {
		s.keys++
		s.add(item)
	}
}

func (c *compiler) takeKeys(n int) (keys []key) {
	keys, c.keys = c.keys[:n], c.keys[n:]
	return keys
}

func (c *compiler) compile(v value.Value, at location) node {
	n := node{kind: v.Kind()}
	switch v.Kind() {
	case value.KindObject:
		n.keys = c.compileKeys(v.Members(), at)
	case value.KindArray:
		entries := usedEntries(v.Items())
		n.keys = c.compileEntries(entries)
		n.filters = slices.ContainsFunc(entries, hasRequirement) && !slices.ContainsFunc(entries, hasGlobal)
	default:
		c.scalars = append(c.scalars, compileScalar(v))
		n.scalar = &c.scalars[len(c.scalars)-1]
	}
	return n
}

// usedEntries returns the entries of a list pattern that are compared. The first
// entry applies to every element of the resource's list. A later one is used only if it
// has a () anchor that picks its elements, or only forbids. Any other may be meant as
// an alternative to the first.
func usedEntries(items []value.Value) []value.Value {
	if len(items) == 0 || items[0].Kind() == value.KindArray {
		return items
	}
	used := items[:1:1]
	for _, item := range items[1:] {
		switch {
		case items[0].Kind() != value.KindObject:
			if excludesText(items[0]) && excludesText(item) {
				used = append(used, item)
			}
		case slices.ContainsFunc(item.Members(), isCondition), onlyForbidsKeys(item):
			used = append(used, item)
		}
	}
	return used
}

// excludesText reports whether a pattern has the form !x.
func excludesText(v value.Value) bool { return strings.HasPrefix(v.Str(), "!") }

// onlyForbidsKeys reports whether a pattern is a map of X() keys.
func onlyForbidsKeys(v value.Value) bool {
	return len(v.Members()) > 0 && !slices.ContainsFunc(v.Members(), func(m value.Member) bool {
		kind, _ := anchor.Parse(m.Key)
		return kind != anchor.Negation
	})
}

func isCondition(m value.Member) bool {
	kind, _ := anchor.Parse(m.Key)
	return kind == anchor.Condition
}

func (c *compiler) compileEntries(items []value.Value) []key {
	entries := c.takeKeys(len(items))
	for i, item := range items {
		entries[i].value = c.compile(item, elsewhere)
	}
	return entries
}

func (c *compiler) compileKeys(members []value.Member, at location) []key {
	keys := c.takeKeys(len(members))
	var lastList struct {
		source   value.Value
		compiled node
	}
	for i, m := range members {
		k := &keys[i]
		kind, name := anchor.Parse(m.Key)
		if kind == anchor.Add {
			kind, name = anchor.None, m.Key
		}
		k.anchor, k.name = kind, unique.Make(name)
		k.stage = stageOf(k.anchor, m.Value)
		k.glob = at == inLabels && glob.HasWildcard(name)
		k.present = k.anchor == anchor.None && m.Value.Str() == "*"
		c.expectsKeys = c.expectsKeys || k.expected()
		switch {
		case kind == anchor.Existence:
			k.value = node{kind: m.Value.Kind(), keys: c.compileEntries(m.Value.Items())}
		case m.Value.Kind() != value.KindArray:
			k.value = c.compile(m.Value, at.enter(name))
		case value.Equal(m.Value, lastList.source): // as for each kind of container
			k.value = lastList.compiled
		default:
			k.value = c.compile(m.Value, elsewhere)
			lastList.source, lastList.compiled = m.Value, k.value
		}
	}
	// The members are sorted by key. Every stage keeps that order except
	// stageNested, which is checked in reverse.
	slices.SortStableFunc(keys, func(a, b key) int { return cmp.Compare(a.stage, b.stage) })
	from := 0
	for from < len(keys) && keys[from].stage < stageNested {
		from++
	}
	to := from
	for to < len(keys) && keys[to].stage == stageNested {
		to++
	}
	slices.Reverse(keys[from:to])
	return keys
}

// expected reports whether the key has a () or ^() anchor. If such a key is found
// nowhere in the resource, a failure is reported as an error.
func (k *key) expected() bool {
	return k.anchor == anchor.Condition || k.anchor == anchor.Existence
}

func stageOf(kind anchor.Kind, v value.Value) stage {
	switch {
	case kind == anchor.Condition:
		return stageCondition
	case kind == anchor.Equality:
		return stageEquality
	case kind == anchor.Negation:
		return stageNegation
	case kind == anchor.Existence:
		return stageExistence
	case kind == anchor.Global || hasAnchor(v):
		return stageNested
	default:
		return stagePlain
	}
}

func hasAnchor(v value.Value) bool {
	for _, m := range v.Members() {
		if kind, _ := anchor.Parse(m.Key); kind != anchor.None && kind != anchor.Add || hasAnchor(m.Value) {
			return true
		}
	}
	return slices.ContainsFunc(v.Items(), hasAnchor)
}

// hasRequirement reports whether a part of a pattern checks anything outside its
// conditions. `name: "*"` does not count, since it is written to mean any element.
func hasRequirement(v value.Value) bool {
	if len(v.Members())+len(v.Items()) == 0 {
		return true
	}
	return slices.ContainsFunc(v.Items(), hasRequirement) || slices.ContainsFunc(v.Members(), func(m value.Member) bool {
		anyName := m.Key == "name" && m.Value.Str() == "*"
		return !isCondition(m) && !anyName && hasRequirement(m.Value)
	})
}

func hasGlobal(v value.Value) bool {
	return slices.ContainsFunc(v.Items(), hasGlobal) || slices.ContainsFunc(v.Members(), func(m value.Member) bool {
		kind, _ := anchor.Parse(m.Key)
		return kind == anchor.Global || hasGlobal(m.Value)
	})
}
