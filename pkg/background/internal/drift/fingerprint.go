package drift

import (
	"hash/maphash"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

var seed = maphash.MakeSeed()

// fingerprint is all that is kept of an object's metadata.
//
// It tells a write of status from an edit by managedFields, because
// metadata.generation is missing from the kinds whose status changes most,
// such as ResourceQuota.
type fingerprint struct {
	version string
	// status hashes the record of writes to the status subresource, and body that of all others.
	body, status uint64
	// sealed says that status was written in a later second than anything else.
	// The record has whole seconds, so only then is the next edit sure to change body.
	sealed bool
}

func fingerprintOf(object metav1.Object) fingerprint {
	type identity struct {
		uid         types.UID
		generation  int64
		terminating bool
	}
	type write struct {
		manager, fields string
		at              int64
	}
	s := fingerprint{
		version: object.GetResourceVersion(),
		body:    maphash.Comparable(seed, identity{object.GetUID(), object.GetGeneration(), object.GetDeletionTimestamp() != nil}),
	}
	var bodyAt, statusAt int64
	for _, entry := range object.GetManagedFields() {
		w := write{manager: entry.Manager}
		if entry.FieldsV1 != nil {
			w.fields = string(entry.FieldsV1.GetRawBytes())
		}
		if entry.Time != nil {
			w.at = entry.Time.Unix()
		}
		if entry.Subresource == "status" {
			s.status, statusAt = s.status+maphash.Comparable(seed, w), max(statusAt, w.at)
		} else {
			s.body, bodyAt = s.body+maphash.Comparable(seed, w), max(bodyAt, w.at)
		}
	}
	s.sealed = statusAt > bodyAt
	return s
}

// editedBy reports whether more than status may have changed on the way to next.
// Direct says that a single write lies between the two.
func (s fingerprint) editedBy(next fingerprint, direct bool) bool {
	statusOnly := s.body == next.body && (s.sealed || direct && s.status != next.status)
	return s.version != next.version && !statusOnly
}

// later reports whether one resource version of a kind is known to follow another.
func later(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
