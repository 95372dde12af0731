package migrate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestTheWayBackListsTheWorkThatNeitherEngineDoes(t *testing.T) {
	const requests = `{"apiVersion": "sluice.dev/v1", "kind": "UpdateRequestList", "items": [{
		"metadata": {"name": "ur-1"},
		"spec": {"policy": {"kind": "ClusterPolicy", "name": "defaults"}, "triggers": [
			{"kind": "Namespace", "name": "done"}, {"kind": "Namespace", "name": "failed"}, {"kind": "Service", "namespace": "shop", "name": "untried"}]},
		"status": {"triggers": [{"state": "Completed"}, {"state": "Failed"}]}}]}`
	for name, test := range map[string]struct {
		list     string
		outcome  []string
		leftover string
	}{
		"work is left": {
			list:     requests,
			outcome:  []string{"ur-1: ClusterPolicy defaults, for Namespace failed", "ur-1: ClusterPolicy defaults, for Service shop/untried"},
			leftover: "the work of 2 triggers is left undone",
		},
		"the list fails": {list: "{", outcome: []string{"get updaterequests.sluice.dev"}, leftover: "not known whether work is left undone"},
		"none is left":   {list: `{"apiVersion": "sluice.dev/v1", "kind": "UpdateRequestList", "items": []}`},
	} {
		t.Run(name, func(t *testing.T) {
			server := &apiServer{
				state:    handover.State{Phase: handover.StandingBy, Acknowledged: true, Began: time.Now()},
				replicas: map[handover.Role]int32{handover.Admission: 1},
				replies:  map[string]string{"/apis/sluice.dev/v1/namespaces/sluice/updaterequests": test.list},
			}
			// The first plan finishes the move. The second has no steps, and tells the same.
			for _, finished := range []bool{false, true} {
				plan, err := ToKyverno(t.Context(), server.client(t), testOptions)
				if err == nil {
					err = plan.Run(t.Context())
				}
				if err != nil {
					t.Fatal(err)
				}
				if plan.Empty() != finished {
					t.Errorf("the move is finished: %t, but the plan is:\n%s", finished, plan)
				}
				for _, want := range test.outcome {
					if !strings.Contains(plan.Outcome, want) {
						t.Errorf("the outcome lacks %q:\n%s", want, plan.Outcome)
					}
				}
				if test.leftover == "" && (plan.Leftover != nil || strings.Count(plan.Outcome, "\n") != 1) {
					t.Errorf("got %v, and the outcome:\n%s", plan.Leftover, plan.Outcome)
				}
				if !strings.Contains(fmt.Sprint(plan.Leftover), test.leftover) {
					t.Errorf("got %v, want %q", plan.Leftover, test.leftover)
				}
			}
		})
	}
}
