package verify

import (
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/pkg/engine/internal/image"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Pin returns the object with an image that was found in it rewritten as
// registry/path:tag@digest. [image.InWorkload] finds the images of a workload.
// An image that was computed from a longer string is pinned within it. If it is no part of
// that string, there is nowhere to put the digest, and the object is returned as it is.
func Pin(object value.Value, found *image.Found, digest string) value.Value {
	pinned := found.Pinned(digest)
	if found.Source != "" {
		if strings.Count(found.Source, found.Text) != 1 {
			return object
		}
		pinned = strings.Replace(found.Source, found.Text, pinned, 1)
	}
	return replace(object, found.Field, value.String(pinned))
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

// KeepsTags reports whether it does harm to pin a tag that an object of a kind has already. A Pod
// would restart, a Job's template is immutable, and a ReplicaSet would no longer be its Deployment's.
func KeepsTags(kind string) bool { return kind == "Pod" || kind == "Job" || kind == "ReplicaSet" }

// CopiesDeployment reports whether an object is a Deployment's ReplicaSet, whose tags must never be
// pinned. The Deployment would not recognize its template, and would create one ReplicaSet after
// another. The tags are still verified, and are pinned in the Pods.
func CopiesDeployment(object value.Value) bool {
	isDeployment := func(owner value.Value) bool { return owner.At("kind").Str() == "Deployment" }
	return object.At("kind").Str() == "ReplicaSet" && slices.ContainsFunc(object.At("metadata", "ownerReferences").Items(), isDeployment)
}
