package standby

import (
	"context"
	"errors"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

func TestArbiterRefusesOnlyJustAfterAChange(t *testing.T) {
	clock := clocktesting.NewFakePassiveClock(time.Now())
	var mutates bool
	var readErr error
	arbiter := NewArbiter(func(context.Context) (bool, error) { return mutates, readErr }, clock)
	for _, step := range []struct {
		name    string
		after   time.Duration
		mutates bool
		readErr error
		// waited is how long the request has been in the replica.
		waited time.Duration
		want   string
	}{
		{name: "a replica that has just started", after: time.Second, mutates: true, want: "refuse"},
		{name: "the margin after its start", after: time.Second, mutates: true, want: "leave"},
		{name: "a read that fails", after: time.Minute, readErr: errors.New("down"), want: "refuse"},
		{name: "a failed read is no change", mutates: true, want: "leave"},
		{name: "the webhooks go", after: time.Minute, want: "refuse"},
		{name: "within the margin", after: 1900 * time.Millisecond, want: "refuse"},
		{name: "after the margin", after: 100 * time.Millisecond, want: "patch"},
		{name: "a request that arrived within it", after: time.Second, waited: 2 * time.Second, want: "refuse"},
		{name: "the webhooks come back", after: time.Minute, mutates: true, want: "refuse"},
		{name: "and stay", after: 2 * time.Second, mutates: true, want: "leave"},
	} {
		clock.SetTime(clock.Now().Add(step.after))
		mutates, readErr = step.mutates, step.readErr
		elsewhere, err := arbiter.PatchedElsewhere(t.Context(), clock.Now().Add(-step.waited))
		got := "patch"
		if err != nil {
			got = "refuse"
		} else if elsewhere {
			got = "leave"
		}
		if got != step.want {
			t.Errorf("%s: got %s, want %s", step.name, got, step.want)
		}
	}
}
