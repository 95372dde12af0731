package migrate

import (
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
	outcome := func(list string) string {
		server := &apiServer{
			state:    handover.State{Phase: handover.StandingBy, Acknowledged: true, Began: time.Now()},
			replicas: map[handover.Role]int32{handover.Admission: 1},
			replies:  map[string]string{"/apis/sluice.dev/v1/namespaces/sluice/updaterequests": list},
		}
		plan, err := ToKyverno(t.Context(), server.client(t), testOptions)
		if err == nil {
			err = plan.Run(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		return plan.Outcome
	}
	got := outcome(requests)
	for _, want := range []string{"2 triggers", "ur-1: ClusterPolicy defaults, for Namespace failed", "ur-1: ClusterPolicy defaults, for Service shop/untried"} {
		if !strings.Contains(got, want) {
			t.Errorf("the outcome lacks %q:\n%s", want, got)
		}
	}
	if got := outcome(`{"apiVersion": "sluice.dev/v1", "kind": "UpdateRequestList", "items": []}`); strings.Count(got, "\n") != 1 {
		t.Errorf("with no work left, the outcome is:\n%s", got)
	}
}
