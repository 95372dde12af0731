package requests

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/work/apply"
	"sluice.dev/sluice/internal/work/inventory"
	"sluice.dev/sluice/internal/work/pass"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/background/internal/loops"
	"sluice.dev/sluice/pkg/background/internal/queue"
)

// Item is a copy of one piece of work for a key: a trigger of an UpdateRequest, or
// the key's resync. What it points to is read-only.
type Item struct {
	Spec    *sluicev1.UpdateRequestSpec
	Trigger *sluicev1.Trigger
	Progress

	slot slot
}

// IsResync reports whether no request asked for the work.
func (i *Item) IsResync() bool { return i.slot.isResync() }

// Progress is the part of an item that changes.
type Progress struct {
	Status sluicev1.TriggerStatus
	// NotBefore is when failed work is due again.
	NotBefore time.Time
	// Missing is what the last attempt failed for want of.
	Missing []cluster.Missing
	// Unrecorded says that the work may have made objects that its inventory lacks.
	Unrecorded bool
	// PolicyMissedAt is when this leader first found the work's policy deleted. It is zero once the policy is back.
	PolicyMissedAt time.Time
	// Chain is what led to the work, if that was a write of Sluice's own.
	Chain *loops.Link

	// Cause is why a resync runs, and Found holds the objects that it is to adopt.
	Cause pass.Cause
	Found []apply.Found
	// FailedType is the type of the rule for which a resync has failed, if it is known.
	FailedType sluicev1.RequestType
}

// request is an UpdateRequest. That of a resync is stored only once it has failed.
type request struct {
	name     string
	uid      types.UID
	spec     *sluicev1.UpdateRequestSpec
	progress []Progress
	// storage says how far the request is stored.
	storage storage
	// dirty says that progress differs from what is stored.
	dirty bool
}

type storage uint8

const (
	stored storage = iota
	notStored
	// maybeStored is a request whose creation is under way, or got no answer.
	maybeStored
)

func (r *request) finished() bool {
	return !slices.ContainsFunc(r.progress, func(p Progress) bool { return !p.Status.State.Final() })
}

// slot is a trigger's place in a request.
type slot struct {
	request *request
	index   int
}

func (s slot) trigger() *sluicev1.Trigger { return &s.request.spec.Triggers[s.index] }

func (s slot) progress() *Progress { return &s.request.progress[s.index] }

func (s slot) isResync() bool { return s.trigger().Cause != "" }

func (s slot) key() inventory.Key {
	return inventory.KeyOf(s.request.spec.Policy, s.trigger().ObjectReference)
}

func (s slot) class() queue.Class {
	if s.isResync() {
		return resyncClass(s.key())
	}
	return queue.Request
}

func resyncClass(key inventory.Key) queue.Class {
	if key.WholePolicy() {
		return queue.Listing
	}
	return queue.Resync
}
