package catchup

import (
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/work/hint"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// ownManagers are the field managers under which background work writes.
var ownManagers = map[string]bool{"sluice": true, "kyverno-generate": true}

// write is a CREATE or UPDATE that an object's metadata tells of.
type write struct {
	operation admissionv1.Operation
	// at is in whole seconds, by the API server's clock.
	at time.Time
	// own says that background work made it.
	own bool
	// version is the resource version that it gave the object, or empty if a later write may have replaced that.
	version string
	// overwritten says that somebody else than background work has updated the object since.
	overwritten bool
}

// writesOf returns an object's creation, its last update by others, and its last
// update by background work, as far as there were any. Writes of subresources
// are left out.
func writesOf(object metav1.Object) []write {
	type managers struct {
		count int
		last  time.Time
	}
	var own, others managers
	subresourceWritten := false
	for _, entry := range object.GetManagedFields() {
		subresourceWritten = subresourceWritten || entry.Subresource != ""
		if entry.Subresource != "" || entry.Time == nil {
			continue
		}
		m := &others
		if ownManagers[entry.Manager] {
			m = &own
		}
		m.count++
		m.last = later(m.last, entry.Time.Time)
	}

	// The label alone proves nothing, since users copy it.
	_, labelled := object.GetLabels()[hint.GeneratedLabel]
	_, overwritten := object.GetAnnotations()[sluicev1.AnnotationPreexisting]
	creation := write{operation: admissionv1.Create, at: object.GetCreationTimestamp().Time, own: own.count > 0 && labelled && !overwritten}

	// The creation accounts for one manager. Any other shows an update, even within the same second.
	if creation.own {
		own.count--
	} else {
		others.count--
	}
	writes := []write{creation}
	if others.count > 0 || others.last.After(creation.at) {
		writes[0].overwritten = true
		writes = append(writes, write{operation: admissionv1.Update, at: later(others.last, creation.at)})
	}
	if own.count > 0 || own.last.After(creation.at) {
		writes = append(writes, write{operation: admissionv1.Update, at: later(own.last, creation.at), own: true})
	}
	if updates := len(writes) - 1; updates <= 1 && !subresourceWritten {
		writes[updates].version = object.GetResourceVersion()
	}
	return writes
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
