package compiled

import (
	"slices"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Reads is what a rule or an exception may read of a request.
type Reads struct {
	// Paths lie below the variable "request". An empty one is all of it.
	Paths [][]string
	// These variables are computed only for the rules that read them.
	Roles, ServiceAccount, Images bool
	// Content says that, of a Secret, more would be read than its name and labels.
	Content bool
}

// RequestIdentity lists the fields that are always retained of a request.
var RequestIdentity = [][]string{{"kind"}, {"resource"}, {"subResource"}, {"namespace"}, {"name"}, {"operation"}}

// Include adds what CEL expressions read.
func (r *Reads) Include(paths [][]string) {
	r.Paths = slices.Concat(paths, r.Paths)
	r.Content = r.Content || slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 || MayHoldSecret(path) })
}

// ReadsField reports whether one of the paths below a request leads into one of its fields.
func ReadsField(paths [][]string, key string) bool {
	return slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 || path[0] == key })
}

// MayHoldSecret reports whether a path below a request for a Secret can reach its
// content. Annotations count, because kubectl keeps a copy of the data in one.
func MayHoldSecret(path []string) bool {
	if path[0] != "object" && path[0] != "oldObject" {
		return false
	}
	return len(path) < 3 || path[1] != "metadata" || path[2] == "annotations"
}

// SurvivesReplay reports whether a replayed request has all that is read. What
// is retained of a request depends on its rules alone, not on their exceptions.
func (r Reads) SurvivesReplay(request *eval.Request) bool {
	for _, path := range r.Paths {
		switch {
		case len(path) == 0:
			return false
		case path[0] == "object" && request.Operation != admissionv1.Delete && request.Stored():
		case !slices.ContainsFunc(RequestIdentity, func(kept []string) bool { return kept[0] == path[0] }):
			return false
		}
	}
	return true
}

// WrittenField reports whether a path below a request stays within what a client
// writes in the object. The status and the rest of the metadata change without
// an update that a rule is sent, or between admission and storage.
func WrittenField(path []string) bool {
	switch {
	case len(path) < 2 || path[0] != "object" || path[1] == "status":
		return false
	case path[1] == "metadata":
		written := []string{"name", "generateName", "namespace", "labels", "annotations", "ownerReferences"}
		return len(path) > 2 && slices.Contains(written, path[2])
	default:
		return true
	}
}
