package manifest

import (
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/internal/clip"
	"sluice.dev/sluice/internal/glob"
	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// These keep a denial short enough to read.
const (
	maxDescribed  = 10
	maxValueBytes = 200
)

// difference is a field that is not as it was signed. A field that is absent is null.
type difference struct {
	path           string
	signed, actual value.Value
}

// differences compares an object with its signed copy. A path has dots between its keys and indexes.
func differences(signed, object value.Value, ignored []string) []difference {
	c := comparison{ignored: ignored, defaults: defaultsOf(object)}
	if path := image.PodSpecPath(object); path != nil {
		c.images = strings.Join(path, ".") + ".*ontainers.*.image"
	}
	if isKind(object, "v1", "Pod") {
		object = withoutAdmitted(object, signed)
	}
	if object.At("metadata", "namespace").IsNull() {
		// The API server drops a namespace that is written on an object that has none.
		c.ignored = append(slices.Clip(ignored), "metadata.namespace")
	}
	c.members("", signed, object)
	return c.found
}

type comparison struct {
	ignored  []string
	defaults []fieldDefault
	// images is a glob for the fields that hold a container's image.
	images string
	found  []difference
}

func (c *comparison) field(path string, signed, actual value.Value) {
	// An empty object is not the same as none: as a selector, it selects everything.
	both := func(kind value.Kind, size func(value.Value) int) bool {
		return signed.Kind() == kind && (actual.Kind() == kind || actual.IsNull() && size(signed) > 0) || signed.IsNull() && size(actual) > 0
	}
	switch {
	case value.Equal(signed, actual):
	case slices.ContainsFunc(c.ignored, func(pattern string) bool { return glob.Match(pattern, path) }):
	case signed.IsNull() && slices.ContainsFunc(c.defaults, func(d fieldDefault) bool { return d.allows(path, actual) }):
	case both(value.KindObject, func(v value.Value) int { return len(v.Members()) }):
		c.members(path+".", signed, actual)
	case both(value.KindArray, func(v value.Value) int { return len(v.Items()) }):
		for i := range max(len(signed.Items()), len(actual.Items())) {
			c.field(path+"."+strconv.Itoa(i), item(signed, i), item(actual, i))
		}
	case glob.Match(c.images, path) && sameImage(signed.Str(), actual.Str()):
	default:
		c.found = append(c.found, difference{path, signed, actual})
	}
}

func (c *comparison) members(prefix string, signed, actual value.Value) {
	for _, member := range signed.Members() {
		c.field(prefix+member.Key, member.Value, actual.At(member.Key))
	}
	for _, member := range actual.Members() {
		if _, compared := signed.Get(member.Key); !compared {
			c.field(prefix+member.Key, value.Value{}, member.Value)
		}
	}
}

func item(array value.Value, i int) value.Value {
	if items := array.Items(); i < len(items) {
		return items[i]
	}
	return value.Value{}
}

func sameImage(a, b string) bool {
	first, err := image.ParseQualified(a)
	if err != nil {
		return false
	}
	second, err := image.ParseQualified(b)
	return err == nil && first == second
}

// describe lists differences in JSON. If the object is confidential, it names only their fields.
func describe(found []difference, confidential bool) string {
	shown := func(v value.Value) value.Value {
		if v.Kind().IsContainer() || v.Kind() == value.KindString {
			return value.String(clip.Within(v.Text(), maxValueBytes))
		}
		return v
	}
	var items []value.Value
	for _, d := range found[:min(len(found), maxDescribed)] {
		described := value.Object().With("key", value.String(clip.Within(d.path, maxValueBytes)))
		if !confidential {
			described = described.With("values", value.Object().With("after", shown(d.actual)).With("before", shown(d.signed)))
		}
		items = append(items, described)
	}
	return value.Object().With("items", value.Array(items...)).String()
}
