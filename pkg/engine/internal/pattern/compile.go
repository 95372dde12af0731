package pattern

import (
	"cmp"
	"slices"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// node is one value of a pattern.
type node struct {
	source       value.Value
	keys         []key         // of a map, in the order they are checked
	entries      []node        // of a list, as far as they are used
	alternatives []alternative // of a string
}

// key is one member of a pattern map.
type key struct {
	name    string
	anchor  anchor.Kind
	stage   stage
	glob    bool // name stands for every key that it matches
	present bool // the value is "*" under a plain key: anything but null
	value   node
}

// stage orders the keys of a map, which decides the reported path and whether
// a skip comes before a failure.
type stage uint8

const (
	stageCondition stage = iota // ()
	stageEquality               // =()
	stageNegation               // X()
	stageExistence              // ^()
	stageNested                 // <(), and plain keys above an anchor
	stagePlain
)

// place tracks the way to the only maps whose keys may be globs.
type place uint8

const (
	elsewhere place = iota
	inMetadata
	inLabels // or annotations
)

func (p place) enter(name string) place {
	switch {
	case name == "metadata":
		return inMetadata
	case p == inMetadata && (name == "labels" || name == "annotations"):
		return inLabels
	default:
		return elsewhere
	}
}

func (p *Pattern) compile(v value.Value, at place) node {
	n := node{source: v}
	switch v.Kind() {
	case value.KindObject:
		n.keys = p.compileKeys(v.Members(), at)
	case value.KindArray:
		items := v.Items()
		if len(items) > 0 && items[0].Kind() != value.KindArray {
			items = items[:1]
		}
		n.entries = p.compileEntries(items)
	case value.KindString:
		n.alternatives = parseAlternatives(v.Str())
	}
	return n
}

func (p *Pattern) compileEntries(items []value.Value) []node {
	entries := make([]node, len(items))
	for i, item := range items {
		entries[i] = p.compile(item, elsewhere)
	}
	return entries
}

func (p *Pattern) compileKeys(members []value.Member, at place) []key {
	keys := make([]key, len(members))
	for i, m := range members {
		k := &keys[i]
		if k.anchor, k.name = anchor.Parse(m.Key); k.anchor == anchor.Add {
			k.anchor, k.name = anchor.None, m.Key
		}
		k.stage = stageOf(k.anchor, m.Value)
		k.glob = at == inLabels && glob.HasWildcard(k.name)
		k.present = k.anchor == anchor.None && m.Value.Str() == "*"
		p.expectsKeys = p.expectsKeys || k.expected()
		if k.anchor == anchor.Existence {
			k.value = node{source: m.Value, entries: p.compileEntries(m.Value.Items())}
		} else {
			k.value = p.compile(m.Value, at.enter(k.name))
		}
	}
	// Members come in byte order, which every stage keeps but one.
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

// expected reports whether the key's absence everywhere makes a failure an error.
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
