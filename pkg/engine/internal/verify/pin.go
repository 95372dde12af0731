package verify

import (
	"slices"
	"strconv"

	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Pin returns the object with an image that was found in it rewritten as
// registry/path:tag@digest. [image.InWorkload] finds the images of a workload.
func Pin(object value.Value, found *image.Found, digest string) value.Value {
	return replace(object, found.Field, value.String(found.Pinned(digest)))
}

func replace(v value.Value, path []string, with value.Value) value.Value {
	if len(path) == 0 {
		return with
	}
	if v.Kind() != value.KindArray {
		return v.With(path[0], replace(v.At(path[0]), path[1:], with))
	}
	items := slices.Clone(v.Items())
	i, _ := strconv.Atoi(path[0]) // the path was found in this very array
	items[i] = replace(items[i], path[1:], with)
	return value.Array(items...)
}
