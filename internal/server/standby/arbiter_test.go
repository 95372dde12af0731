package standby

import (
	"context"
	"errors"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestArbiterAnswersOnlyForARequestThatMetTheCurrentPatchers(t *testing.T) {
	var (
		none     = handover.Patchers{}
		both     = handover.Patchers{Webhooks: "first", Native: []string{"twin"}}
		native   = handover.Patchers{Native: []string{"twin"}}
		webhooks = handover.Patchers{Webhooks: "second"}
		replaced = handover.Patchers{Webhooks: "third"}
	)
	clock := clocktesting.NewFakePassiveClock(time.Now())
	var live handover.Patchers
	var readErr error
	arbiter := NewArbiter(func(context.Context) (handover.Patchers, error) { return live, readErr }, clock)
	for _, step := range []struct {
		name    string
		after   time.Duration
		readErr error
		// sent is what the request's path was stamped for, and stamped is what paths are to be stamped for then.
		live, sent, stamped handover.Patchers
		want                string
	}{
		{"a replica that has just started", time.Second, nil, both, both, none, "refuse"},
		{"a while after its start", time.Second, nil, both, both, both, "leave all"},
		{"a read that fails", time.Minute, errors.New("down"), none, both, both, "refuse"},
		{"a failed read is no change", 0, nil, both, both, both, "leave all"},
		{"the webhooks go", time.Minute, nil, native, both, both, "refuse"},
		{"only the native policy is left", settleTime, nil, native, native, native, "leave MutatingPolicy twin"},
		{"it goes too", time.Minute, nil, none, native, native, "refuse"},
		{"the API server may still have it", time.Second, nil, none, none, native, "refuse"},
		{"nothing is left", time.Second, nil, none, none, none, "patch"},
		{"a request that Kyverno took long over", 25 * time.Second, nil, none, both, none, "refuse"},
		{"the webhooks come back", time.Minute, nil, webhooks, none, none, "refuse"},
		{"and stay", settleTime, nil, webhooks, webhooks, webhooks, "leave all"},
		{"a slow request from before they came", 25 * time.Second, nil, webhooks, none, webhooks, "refuse"},
		{"they went and came back between two reads", time.Minute, nil, replaced, webhooks, webhooks, "refuse"},
	} {
		clock.SetTime(clock.Now().Add(step.after))
		live, readErr = step.live, step.readErr
		patched, err := arbiter.PatchedElsewhere(WithStamp(t.Context(), step.sent.Digest()))
		got := "patch"
		switch {
		case err != nil:
			got = "refuse"
		case patched.All:
			got = "leave all"
		case len(patched.Policies) > 0:
			got = "leave " + patched.Policies[0].Kind + " " + patched.Policies[0].Name
		}
		if got != step.want || arbiter.Stamp() != step.stamped.Digest() {
			t.Errorf("%s: got %s and the stamp %q, want %s and %q", step.name, got, arbiter.Stamp(), step.want, step.stamped.Digest())
		}
	}
}
