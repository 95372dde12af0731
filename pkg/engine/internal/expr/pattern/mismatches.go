package pattern

import (
	"strconv"

	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/expr/anchor"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Mismatches returns the path of every failure, whereas Match stops at the first.
// The paths of two versions of a resource can be compared: an element of a list is
// identified by its name and not by its index, and a missing map fails wherever an
// empty one would.
func (p *Pattern) Mismatches(resource value.Value) []string {
	if !p.root.match(resource, nil, 0).fails() {
		return nil
	}
	return p.root.mismatches(resource, "/")
}

func (v verdict) fails() bool { return v == failed || v == forbidden || v == tooShort }

// mismatches returns at least one place, for a value that fails the node.
func (n *node) mismatches(v value.Value, at string) (places []string) {
	if n.kind == value.KindObject {
		for i := range n.keys {
			places = append(places, n.keys[i].mismatches(v, at)...)
		}
	}
	for _, element := range n.elements() {
		for _, item := range v.Items() {
			if element.match(item, nil, 0).fails() {
				places = append(places, element.mismatches(item, at+strconv.Quote(item.At("name").Str())+"/")...)
			}
		}
	}
	if len(places) == 0 {
		return []string{at}
	}
	return places
}

// elements returns the patterns that every element of a list must match.
func (n *node) elements() (patterns []*node) {
	if !n.kind.IsContainer() {
		return []*node{n}
	}
	if n.kind == value.KindObject || len(n.keys) == 0 || n.keys[0].value.kind == value.KindArray {
		return nil
	}
	for i := range n.keys {
		patterns = append(patterns, &n.keys[i].value)
	}
	return patterns
}

// mismatches returns the places at which the members that the key stands for fail.
func (k *key) mismatches(object value.Value, at string) (places []string) {
	members := []value.Member{{Key: k.name.Value(), Value: object.At(k.name.Value())}}
	switch {
	case !k.match(object, nil, 0).fails():
		return nil
	case k.glob && k.isIn(object):
		members = nil
		for _, m := range object.Members() {
			if glob.Match(k.name.Value(), m.Key) && k.matchMember(m.Key, m.Value, nil, 0).fails() {
				members = append(members, m)
			}
		}
	}
	for _, m := range members {
		if k.present || k.anchor == anchor.Negation || k.anchor == anchor.Existence {
			places = append(places, at+m.Key+"/")
		} else {
			places = append(places, k.value.mismatches(m.Value, at+m.Key+"/")...)
		}
	}
	return places
}
