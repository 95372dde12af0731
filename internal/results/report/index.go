package report

import (
	"fmt"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"sluice.dev/sluice/pkg/engine"
)

// record is all that is kept of a stored report. It is immutable.
type record struct {
	subject engine.Ref
	version string
	// digests are nil if the report lacks digestAnnotation, as Kyverno's do.
	digests []resultDigest
	// revision is the index's when the record was entered.
	revision uint64
}

// index knows the reports of one kind by the UID of their subject, which is
// their name. A reflector fills it, and the writer adds what it has just written.
type index struct {
	mu       sync.RWMutex
	records  map[types.UID]*record
	revision uint64
	synced   bool
}

var _ cache.TransformingStore = (*index)(nil)

func newIndex() *index { return &index{records: map[types.UID]*record{}} }

// lookup returns a report's record, or nil. Known is false if only a read can tell what it holds.
func (x *index) lookup(uid types.UID) (r *record, known bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	r = x.records[uid]
	return r, x.synced && (r == nil || r.digests != nil)
}

// since returns the records entered after a revision, and the present revision.
func (x *index) since(revision uint64) (records []*record, now uint64) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if revision < x.revision {
		for _, r := range x.records {
			if r.revision > revision {
				records = append(records, r)
			}
		}
	}
	return records, x.revision
}

// recordOf returns nil for a report that is not named after its owner. Such a one is
// about no single resource.
func recordOf(report metav1.Object) *record {
	owners := report.GetOwnerReferences()
	if len(owners) == 0 || string(owners[0].UID) != report.GetName() {
		return nil
	}
	owner := owners[0]
	return &record{
		subject: engine.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: report.GetNamespace(), Name: owner.Name, UID: owner.UID},
		version: report.GetResourceVersion(),
		digests: decodeDigests(report.GetAnnotations()[digestAnnotation]),
	}
}

// GetObjectMeta names the report, for the store in which a reflector gathers its first listing.
func (r *record) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: r.subject.Namespace, Name: string(r.subject.UID), ResourceVersion: r.version}
}

// GetObjectKind implements runtime.Object.
func (*record) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. What never changes needs no copy.
func (r *record) DeepCopyObject() runtime.Object { return r }

// observe enters a report, unless a newer state of it is known.
func (x *index) observe(report metav1.Object) {
	if r := recordOf(report); r != nil {
		x.enter(r)
	}
}

func (x *index) enter(r *record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if old := x.records[r.subject.UID]; old != nil {
		if order, err := resourceversion.CompareResourceVersion(old.version, r.version); err == nil && order > 0 {
			return
		}
	}
	x.revision++
	r.revision = x.revision
	x.records[r.subject.UID] = r
}

func (x *index) forget(uid types.UID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.records, uid)
}

func withMetadata(object any, use func(metav1.Object)) error {
	report, ok := object.(metav1.Object)
	if !ok {
		return fmt.Errorf("a %T is no report", object)
	}
	use(report)
	return nil
}

func (x *index) Add(object any) error    { return withMetadata(object, x.observe) }
func (x *index) Update(object any) error { return withMetadata(object, x.observe) }
func (x *index) Resync() error           { return nil }

func (x *index) Delete(object any) error {
	return withMetadata(object, func(report metav1.Object) { x.forget(types.UID(report.GetName())) })
}

func (x *index) Replace(objects []any, _ string) error {
	listed := newIndex()
	for _, object := range objects {
		if r, ok := object.(*record); ok {
			listed.enter(r)
		} else if err := listed.Add(object); err != nil {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.revision++
	for r := range maps.Values(listed.records) {
		r.revision = x.revision
	}
	x.records, x.synced = listed.records, true
	return nil
}

// Transformer keeps the first listing small.
func (x *index) Transformer() cache.TransformFunc {
	return func(object any) (any, error) {
		if report, ok := object.(metav1.Object); ok {
			if r := recordOf(report); r != nil {
				return r, nil
			}
		}
		return object, nil
	}
}
