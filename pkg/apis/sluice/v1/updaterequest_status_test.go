package v1

import "testing"

func TestSummarize(t *testing.T) {
	for name, test := range map[string]struct {
		triggers      []TriggerStatus
		state         State
		message, done string
	}{
		"the first failure is shown":   {[]TriggerStatus{{State: Pending}, {State: Failed, Message: "a"}, {State: Failed, Message: "b"}}, Failed, "a", "0/3"},
		"one trigger keeps it pending": {[]TriggerStatus{{State: Completed}, {State: Pending}}, Pending, "", "1/2"},
		"some work was done":           {[]TriggerStatus{{State: Skipped, Message: "a"}, {State: Completed}}, Completed, "", "2/2"},
		"all was skipped":              {[]TriggerStatus{{State: Skipped, Message: "a"}}, Skipped, "a", "1/1"},
	} {
		got := UpdateRequestStatus{State: Failed, Message: "earlier", Triggers: test.triggers}
		got.Summarize()
		if got.State != test.state || got.Message != test.message || got.Done != test.done {
			t.Errorf("%s: got %s, %q and %s", name, got.State, got.Message, got.Done)
		}
	}
}

func TestStoredTriggerStatuses(t *testing.T) {
	request := UpdateRequest{Status: UpdateRequestStatus{Triggers: []TriggerStatus{
		{State: Skipped, Message: "left to Kyverno, which has the same work in its queue"}, {State: Skipped}, {},
	}}}
	for i, want := range []State{Skipped, Skipped, Pending, Pending} {
		if got := request.TriggerStatus(i); got.State != want || got.HandedBack() != (i == 0) {
			t.Errorf("trigger %d is %s, and HandedBack is %t", i, got.State, got.HandedBack())
		}
	}
}
