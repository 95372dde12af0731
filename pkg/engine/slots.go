package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/memory"
)

// GenerationSlots bounds the memory that the generations of all tasks hold together.
// Several engines may share one.
//
// A generation whose objects take more than 4 MiB is large, and needs a slot until its
// [Task] is released. There are two slots. One cluster-wide policy, or all policies of one
// namespace, have at most one. If namespaced policies have both, a cluster-wide policy
// gets a third. Smaller generations never wait.
type GenerationSlots memory.Slots

// NewGenerationSlots returns free slots whose generations may hold bytes of memory together.
// Those of namespaced policies may hold half of that.
func NewGenerationSlots(bytes int64) *GenerationSlots {
	return (*GenerationSlots)(memory.NewSlots(bytes))
}

// ErrNoSlot is the error of a large generation for which none of the [GenerationSlots]
// became free in time, or for which the other generations left too little memory.
// It says nothing about the rule, so the work should be tried again.
var ErrNoSlot = errors.New("gave up waiting for memory, which other large generations hold")

// renderInSlot renders the objects. The error says why the slots could not hold them.
func (t *Task) renderInSlot() (Generation, error) {
	limits, postsBefore := t.limits, t.run.ServicePosts
	limits.OnLarge = func(bytes int) error {
		if t.run.Abandoned == nil {
			t.run.Abandoned = t.takeSlot(t.run.ServicePosts > postsBefore)
		}
		if t.run.Abandoned == nil {
			t.run.Abandoned = t.holdMemory(int64(bytes))
		}
		return t.run.Abandoned
	}
	defer func() { t.run.Abandoned = nil }()
	generation := t.render(limits)
	return generation, t.run.Abandoned
}

// holdMemory counts the memory of a rendering that has a slot.
func (t *Task) holdMemory(bytes int64) error {
	if t.claim.Resize(bytes) {
		return nil
	}
	if limit := t.claim.Limit(); bytes > limit {
		return fmt.Errorf("the rule generates too much for one trigger: its objects take over %d MiB of memory; "+
			"generate fewer, or raise the memory limit", limit>>20)
	}
	return ErrNoSlot
}

// takeSlot gives a large rendering a slot, unless it has one. If no slot is free, it normally ends
// the rendering, so that the task holds neither objects nor lookups while it waits. A rendering
// that has sent a POST to a service must not be repeated, so it waits here instead.
func (t *Task) takeSlot(posted bool) error {
	if t.claim == nil {
		t.claim = t.newClaim()
	}
	if t.claim.Try() {
		return nil
	}
	if !posted {
		return errRenderAgain
	}
	// The tasks that have the slots may need the memory of these lookups to finish.
	t.run.ReleaseLookups()
	return t.awaitSlot()
}

// errRenderAgain ends a rendering that is to be repeated once it has a slot.
var errRenderAgain = errors.New("no slot is free")

func (t *Task) newClaim() *memory.Claim {
	key := t.rule.Program.Key
	if key.Namespace != "" {
		return t.slots.Claim(key.Namespace, true)
	}
	return t.slots.Claim(key.Kind+"/"+key.Name, false)
}

// awaitSlot waits for at most half of the task's remaining time. Otherwise, in a long
// queue, each task would get its slot too late to write its objects.
func (t *Task) awaitSlot() error {
	ctx := t.run.Context()
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	if !t.claim.Wait(ctx) {
		return ErrNoSlot
	}
	return nil
}

// Release frees the slot of a large generation. If the engine has [GenerationSlots],
// whoever calls Generate must call Release once it is done with the objects.
func (t *Task) Release() {
	if t.claim != nil {
		t.claim.Release()
		t.claim = nil
	}
}
