package migrate

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sluice.dev/sluice/internal/cluster/handover"
)

func TestAMoveBeginsAnewIfKyvernoHasWorkedOn(t *testing.T) {
	for name, test := range map[string]struct {
		phase      handover.Phase
		age        time.Duration
		background int32
		anew       bool
	}{
		"the background controller was never stopped": {handover.StandingBy, time.Hour, 1, true},
		"it was stopped":               {handover.StandingBy, time.Hour, 0, false},
		"the move has only just begun": {handover.StandingBy, 5 * time.Second, 1, false},
		"Sluice has stored work since": {handover.HandingOver, time.Hour, 1, false},
	} {
		began := time.Now().Add(-test.age)
		server := &apiServer{
			state: handover.State{Phase: test.phase, Began: began, Controllers: []handover.Controller{
				{Role: handover.Reports, Namespace: "kyverno", Name: "kyverno-reports-controller", Replicas: 2},
			}},
			replicas: map[handover.Role]int32{handover.Admission: 1, handover.Background: test.background, handover.Reports: 0},
		}
		client := server.client(t)
		plan, err := ToSluice(t.Context(), client, testOptions)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(plan.String(), "Back up") != test.anew {
			t.Errorf("%s: want a backup: %t, got the plan:\n%s", name, test.anew, plan)
		}
		m, err := newMover(t.Context(), client, testOptions)
		if err == nil {
			err = m.begin(t.Context())
		}
		if err != nil || server.state.Began.After(began) != test.anew {
			t.Errorf("%s: got %v and a move that began %s ago, want it begun anew: %t", name, err, time.Since(server.state.Began), test.anew)
		}
		if !slices.ContainsFunc(server.state.Controllers, func(c handover.Controller) bool { return c.Role == handover.Reports && c.Replicas == 2 }) {
			t.Errorf("%s: the replicas to restore are lost: %+v", name, server.state.Controllers)
		}
	}
}
