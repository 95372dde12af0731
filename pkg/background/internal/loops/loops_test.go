package loops

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	testingclock "k8s.io/utils/clock/testing"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

// write has Sluice write a ConfigMap, and returns the link of the rule that this fires.
func write(link *Link, t *Tracker, name, rule string) *Link {
	t.Writing(link, schema.GroupResource{Resource: "configmaps"}, "ns", name)
	return fired(t, name, rule)
}

func fired(t *Tracker, name, rule string) *Link {
	return t.Follow(sluicev1.PolicyReference{Name: "p"}, &sluicev1.Trigger{
		ObjectReference: sluicev1.ObjectReference{Namespace: "ns", Name: name}, OwnWrite: "configmaps", Rules: []string{rule},
	})
}

func TestLength(t *testing.T) {
	tracker, clock := NewTracker(time.Hour), testingclock.NewFakeClock(time.Now())
	tracker.writes = cache.NewExpiringWithClock(clock)
	var link *Link
	for i := range 5 {
		link = write(link, tracker, "same", fmt.Sprint("r", i%2))
	}
	if link.Length() != 5 || !slices.Equal(link.Rules(), []string{"p/r0", "p/r1"}) {
		t.Errorf("got %d links of %q, want 5 of both rules", link.Length(), link.Rules())
	}
	if got := fired(tracker, "same", "r").Length(); got != 5 {
		t.Errorf("a repair has length %d, want it to continue at 5", got)
	}
	if got := write(nil, tracker, "same", "r").Length(); got != 1 {
		t.Errorf("the work of a user's edit has length %d, want 1", got)
	}
	write(link, tracker, "old", "r")
	clock.Step(3 * time.Hour)
	if got := fired(tracker, "old", "r").Length(); got != 1 {
		t.Errorf("a write of long ago leads to length %d, want 1", got)
	}
}

func TestOnlyBranchingLoopsRepeat(t *testing.T) {
	for name, c := range map[string]struct {
		rule func(level int) string
		want int
	}{
		"another rule at each level": {func(level int) string { return fmt.Sprint(level) }, 0},
		"one rule at all levels":     {func(int) string { return "r" }, 27 + 81},
	} {
		tracker := NewTracker(time.Hour)
		links := []*Link{fired(tracker, "root", c.rule(0))}
		for level := 1; level <= 4; level++ {
			var next []*Link
			for i := range 3 * len(links) {
				next = append(next, write(links[i/3], tracker, fmt.Sprint(level, "-", i), c.rule(level)))
			}
			links = next
		}
		if got := links[len(links)-1].Repeats(); got != c.want {
			t.Errorf("%s: got %d repeats, want %d", name, got, c.want)
		}
	}
}
