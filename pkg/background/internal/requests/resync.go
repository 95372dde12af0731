package requests

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Resync is work that no request asked for. It stores nothing while it succeeds,
// since the next leader finds again what there is to do. One that keeps failing is
// stored as an UpdateRequest, with its cause in place of an operation.
type Resync struct {
	Policy sluicev1.PolicyReference
	// Trigger is zero for work on the whole policy.
	Trigger engine.Ref
	Cause   pass.Cause
	// Found holds the objects to adopt.
	Found []apply.Found
}

// Resync asks for a resync. It does not block. A key has only one, into which all causes are merged.
func (t *Tracker) Resync(resync Resync) {
	key := t.Want(resync)
	t.queue.Add(key, resyncClass(key))
}

// Want is Resync for the pass that holds the key, and is about to call Open.
func (t *Tracker) Want(resync Resync) inventory.Key {
	key := inventory.KeyOf(resync.Policy, sluicev1.ObjectReference(resync.Trigger))
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier := t.wanted[key]; earlier != nil {
		resync.Cause |= earlier.Cause
		resync.Found = slices.Concat(earlier.Found, resync.Found)
	}
	t.wanted[key] = &resync
	return key
}

// openResync moves what is wanted for a key into its open resync, which is then due.
func (t *Tracker) openResync(key inventory.Key) {
	wanted := t.wanted[key]
	if wanted == nil {
		return
	}
	delete(t.wanted, key)
	if !slices.ContainsFunc(t.open[key], slot.isResync) {
		t.open[key] = append(t.open[key], slot{request: newResyncRequest(wanted)})
	}
	p := t.open[key][slices.IndexFunc(t.open[key], slot.isResync)].progress()
	p.Cause |= wanted.Cause
	p.Found = slices.Concat(p.Found, wanted.Found)
	p.NotBefore = time.Time{}
	if wanted.Cause.Has(pass.PolicyChanged | pass.Backfill) {
		p.Status.Progress = nil // it may have been made under another policy
	}
}

func newResyncRequest(resync *Resync) *request {
	trigger := sluicev1.Trigger{
		ObjectReference: sluicev1.ObjectReference(resync.Trigger),
		AdmittedAt:      metav1.NowMicro(),
		Cause:           resync.Cause.String(),
	}
	return &request{
		spec:     &sluicev1.UpdateRequestSpec{Policy: resync.Policy, Triggers: []sluicev1.Trigger{trigger}},
		progress: []Progress{{Status: sluicev1.TriggerStatus{State: sluicev1.Pending}}},
		storage:  notStored,
	}
}

// Backfilling reports whether a policy has resyncs for its first backfill that are
// neither done nor stored, and that the next leader would therefore not know of.
func (t *Tracker) Backfilling(policy engine.Key) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, wanted := range t.wanted {
		if key.Policy == policy && !key.WholePolicy() && wanted.Cause.Has(pass.FirstBackfill) {
			return true
		}
	}
	unstored := func(s slot) bool { return s.request.storage != stored && s.progress().Cause.Has(pass.FirstBackfill) }
	for key, slots := range t.open {
		if key.Policy == policy && !key.WholePolicy() && slices.ContainsFunc(slots, unstored) {
			return true
		}
	}
	return false
}
