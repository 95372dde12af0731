// Package jsonpatch applies and computes JSON Patches (RFC 6902).
//
// A Patch is the patchesJson6902 of a classic rule, and a Template is one with
// {{ }} variables. Operation.ApplyStrict follows the API server's stricter rules,
// for CEL policies. Diff computes the patch of an admission response.
package jsonpatch

import (
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Diff returns a small patch that turns from into to, or nil if they are equal.
func Diff(from, to value.Value) []byte {
	var d differ
	d.diff("", from, to)
	if len(d) == 0 {
		return nil
	}
	return value.Array(d...).AppendJSON(nil)
}

// differ collects operations.
type differ []value.Value

func (d *differ) emit(op, path string, v ...value.Value) {
	members := []value.Member{{Key: "op", Value: value.String(op)}, {Key: "path", Value: value.String(path)}}
	if len(v) > 0 {
		members = append(members, value.Member{Key: "value", Value: v[0]})
	}
	*d = append(*d, value.Object(members...))
}

func (d *differ) diff(path string, from, to value.Value) {
	switch {
	case value.Equal(from, to):
	case from.Kind() == value.KindObject && to.Kind() == value.KindObject:
		d.objects(path, from.Members(), to.Members())
	case from.Kind() == value.KindArray && to.Kind() == value.KindArray:
		d.arrays(path, from.Items(), to.Items())
	default:
		d.emit("replace", path, to)
	}
}

var escape = strings.NewReplacer("~", "~0", "/", "~1")

func (d *differ) objects(path string, from, to []value.Member) {
	for len(from)+len(to) > 0 {
		switch {
		case len(to) == 0 || len(from) > 0 && from[0].Key < to[0].Key:
			d.emit("remove", path+"/"+escape.Replace(from[0].Key))
			from = from[1:]
		case len(from) == 0 || to[0].Key < from[0].Key:
			d.emit("add", path+"/"+escape.Replace(to[0].Key), to[0].Value)
			to = to[1:]
		default:
			if !value.Equal(from[0].Value, to[0].Value) {
				d.diff(path+"/"+escape.Replace(to[0].Key), from[0].Value, to[0].Value)
			}
			from, to = from[1:], to[1:]
		}
	}
}

// arrays compares two arrays in linear time, so the patch is not always the
// shortest. It ignores the items that both end with, and treats a difference in
// length as items added or removed at the first place where they differ. That
// suits the usual changes: strategic merges put new entries first, and JSON
// patches mostly append.
func (d *differ) arrays(path string, from, to []value.Value) {
	for len(from) > 0 && len(to) > 0 && value.Equal(from[len(from)-1], to[len(to)-1]) {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	for i := 0; len(from)+len(to) > 0; {
		at := path + "/" + strconv.Itoa(i)
		switch {
		case len(from) == len(to) || len(from) > 0 && len(to) > 0 && sameEntry(from[0], to[0]):
			d.diff(at, from[0], to[0])
			from, to, i = from[1:], to[1:], i+1
		case len(to) > len(from):
			d.emit("add", at, to[0])
			to, i = to[1:], i+1
		default:
			d.emit("remove", at)
			from = from[1:]
		}
	}
}

func sameEntry(a, b value.Value) bool {
	name := a.At("name").Str()
	return name != "" && name == b.At("name").Str() || value.Equal(a, b)
}
